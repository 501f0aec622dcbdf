// Prints xxHash's digests of messages whose lengths take each of its paths, in one call and as a stream.

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <xxhash.h>

static uint8_t message[2400];

static unsigned long long streamed(size_t length) {
    XXH3_state_t *state = XXH3_createState();
    XXH3_64bits_reset(state);
    XXH3_64bits_update(state, message, length / 3);
    XXH3_64bits_update(state, message + length / 3, length - length / 3);
    XXH64_hash_t digest = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    return digest;
}

int main(void) {
    static const size_t lengths[] = {0, 3, 7, 16, 33, 128, 240, 241, 1024, sizeof message};
    for (size_t at = 0; at < sizeof message; at++) {
        message[at] = (uint8_t)(at % 251);
    }
    for (size_t at = 0; at < sizeof lengths / sizeof *lengths; at++) {
        size_t length = lengths[at];
        XXH128_hash_t wide = XXH3_128bits_withSeed(message, length, length);
        printf("%4zu %08x %016llx %016llx %016llx %016llx%016llx\n", length, XXH32(message, length, 0),
               (unsigned long long)XXH64(message, length, 0), (unsigned long long)XXH3_64bits(message, length),
               streamed(length), (unsigned long long)wide.high64, (unsigned long long)wide.low64);
    }
    return 0;
}
