#pragma once

/* Seconds on a clock that never runs backwards. */
double rb_now(void);

void rb_sleep(double seconds);
