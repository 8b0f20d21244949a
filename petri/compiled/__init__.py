"""What compiled code is built from: the compiler's settings and cache, records, bitsets, random numbers, threads."""
