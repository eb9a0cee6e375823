"""Finds neighbours of tensors on the GPU, and gets tensors there."""

import torch

import rowblock

x = torch.randn(10000, 64, device="cuda")
distance, index = rowblock.knn(x, k=5)

assert index.device == x.device
assert torch.allclose(distance, (x[:, None] - x[index]).norm(dim=2))
print(index[:3], distance[:3])
