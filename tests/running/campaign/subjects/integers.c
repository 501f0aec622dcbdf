// Arithmetic, shifts, fields and extensions.

#include "subject.h"

SUBJECT {
    uint32_t field = (uint32_t)(wide >> 13) & 0x7ff;
    uint32_t turned = word << 7 | word >> 25;
    int64_t product = (int64_t)(int16_t)word * (int32_t)wide;
    uint64_t shifted = wide >> (word & 63);
    uint32_t zeros = (uint32_t)__builtin_clz(word | 1);
    return (shifted + (uint64_t)product) ^ (turned - field * 12 + zeros) ^ (uint64_t)(__builtin_bswap32(word) & 0xfff0ff1) << 20;
}
