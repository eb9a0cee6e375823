#pragma once

/* Seconds since the first call, which main() makes at once. Never runs backwards. */
double rb_now(void);

void rb_sleep(double seconds);
