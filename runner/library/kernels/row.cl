/* Fills up to 16 slots of a row of `columns`. Each has a word, and four bits of `sizes` and of
 * `sources`. With a size of 0 the word is its value. Otherwise that is so many bytes of one of the
 * buffers, from the offset that the word gives. */

kernel GROUPED void NAMED(extract)(global ulong *to, ulong to_index, uint count, ulong16 words,
                                   ulong sizes, ulong sources, global const uchar *a,
                                   global const uchar *b, global const uchar *c,
                                   global const uchar *d) {
    ulong listed[16];
    vstore16(words, 0, listed);
    for (uint i = (uint)get_local_id(0); i < count; i += ITEMS) {
        uint size = (uint)(sizes >> 4 * i) & 15, source = (uint)(sources >> 4 * i) & 15;
        ulong value = size == 0 ? listed[i] : 0;
        for (uint k = 0; k < size; k++) {
            ulong at = listed[i] + k;
            uchar byte = source == 0 ? a[at] : source == 1 ? b[at] : source == 2 ? c[at] : d[at];
            value |= (ulong)byte << 8 * k;
        }
        to[to_index + i] = value;
    }
}
