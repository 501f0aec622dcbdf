// Short arms, which become selections or predicated code.

#include "subject.h"

SUBJECT {
    int32_t *cells = memory, a = (int32_t)word, b = (int32_t)wide;
    int32_t least = a < b ? a : b;
    if (a > 100 && b != 0) {
        cells[1] = least;
    } else if (word & 4) {
        cells[2] = b >> 3;
    } else {
        cells[3] = a ^ 77;
    }
    uint32_t clamped = least < -128 ? 128u : least > 127 ? 127u : word;
    return wide < 0x80000000 ? clamped : wide + 9;
}
