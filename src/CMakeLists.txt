add_library(rb_core STATIC
  engine/assemble.c engine/assemble_neighbours.c engine/assemble_pairs.c engine/buffers.c
  engine/checkpoint.c engine/dry_run.c engine/flaws.c engine/forecast.c engine/identity.c
  engine/ledger.c engine/leftovers.c engine/legs.c engine/paths.c engine/pipeline.c engine/plan.c
  engine/planner.c engine/records.c engine/remainder.c engine/report.c engine/result.c
  engine/ring.c engine/run.c engine/schedule.c engine/shared_output.c engine/timeline.c
  engine/prediction.c engine/trial.c
  engine/stage_compute.c engine/stage_deliver.c engine/stage_load.c engine/stage_means.c
  engine/stage_save.c engine/stage_search.c engine/stage_store.c
  ops/bench.c ops/convert.c ops/gen.c ops/job_setup.c ops/matmul.c ops/outer.c ops/pairwise.c
  ops/census.c ops/chromosomes.c ops/key_sample.c ops/kinship.c ops/rule.c
  rule/blame.c rule/expression.c rule/families.c rule/join.c rule/lexer.c rule/nodes.c
  rule/ranges.c rule/rule.c rule/tables.c
  verify/reading.c verify/verify.c
  verify/checker.c verify/expect.c verify/facts.c verify/judge.c verify/product.c
  verify/distances.c verify/list_file.c verify/lists.c verify/measurer.c verify/plain.c
  verify/kinship.c verify/rules.c)
target_link_libraries(rb_core PUBLIC rb_base rb_io rb_kernels rb_mpi PRIVATE OpenMP::OpenMP_C)

add_executable(rowblock
  cli/command_line.c cli/computing.c cli/main.c cli/manual.c cli/options.c cli/values.c
  cli/bench.c cli/devices.c cli/export.c cli/gen.c cli/import.c cli/info.c cli/layout.c
  cli/kinship.c cli/matmul.c cli/outer.c cli/pairwise.c cli/stitch.c)
target_link_libraries(rowblock PRIVATE rb_core)
