// Arithmetic, comparisons, conversions and constants of both sizes.

#include "subject.h"

SUBJECT {
    double *cells = memory;
    double scaled = real * 1.37 + (double)single;
    float ratio = (float)(int32_t)word / (__builtin_fabsf(single) + 2.0f);
    cells[1] = number(scaled < cells[0] ? -scaled : cells[0] - (double)ratio);
    uint32_t whole = real > -1000.0 && real < 1000.0 ? (uint32_t)(int32_t)real : 3;
    return bits(scaled) + whole;
}
