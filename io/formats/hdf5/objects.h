/* Reads an HDF5 object's attributes, members and dimension scales. Whatever is absent or unreadable
 * gives an empty value, or a negative handle. Private to io/; call under RB_HDF5_LOCK. */
#pragma once

#include "base/text.h"
#include "io/formats/hdf5/library.h"

bool rb_attribute_exists(hid_t object, const char *name);

/* The start of an attribute that is one string. */
rb_text rb_attribute_text(hid_t object, const char *name);

/* How many numbers the attribute has, or -1 if it is not up to `room` numbers. */
int rb_attribute_numbers(hid_t object, const char *name, long double *numbers, int room);

/* Its only number, or else `otherwise`. */
double rb_attribute_number(hid_t object, const char *name, double otherwise);

/* The start of a group's dataset that is one string of fixed length. */
rb_text rb_member_text(hid_t group, const char *name);

/* Reads a group's dataset if it is just `count` numbers. */
bool rb_member_numbers(hid_t group, const char *name, double *numbers, int count);

/* The number of entries in a group's dataset. */
int64_t rb_member_length(hid_t group, const char *name);

/* The last part of the path that the object was opened by. */
rb_text rb_object_name(hid_t object);

/* The group that holds the object, by that path. */
hid_t rb_object_parent(hid_t object);

/* The dimension scale number `index` of those that are attached to an axis. */
hid_t rb_dimension_scale(hid_t dataset, int axis, int index);

/* Each reads an attribute that we wrote on the root group, or gives false if there is none. */
bool rb_hdf5_read_digest(hid_t file, const char *name, rb_text *digest);
bool rb_hdf5_read_whole(hid_t file, const char *name, int64_t *value);
bool rb_hdf5_read_part(hid_t file, rb_span *rows, rb_text *whole_job); /* as --rows leaves them */

/* A text attribute, or NULL. The caller frees it. */
char *rb_hdf5_read_text(hid_t file, const char *name);
