/* Gives a new file the permissions of the one it will replace, so that it is no more readable. */
#pragma once

/* Gives an open file the owner, group, mode and access list of `model`, as far as we may, and
 * leaves its owner free to read and write it. Returns the model's mode, less the rights of a group
 * that could not be kept; or -1, with nothing changed, if there is no model. */
int rb_copy_permissions(int descriptor, const char *model);

/* As open() with O_CREAT. The file has the permissions of `model`, if that exists. */
int rb_create_like(const char *path, int flags, const char *model);
