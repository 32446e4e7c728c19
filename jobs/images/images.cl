/* Coloured rings round a point that circles from image to image. */
kernel void paint(global uchar *bgr, int side, int index) {
    int x = get_global_id(0), y = get_global_id(1);
    int centre_x = side * (0.5f + 0.3f * native_cos(0.05f * index));
    int centre_y = side * (0.5f + 0.3f * native_sin(0.05f * index));
    uint squared = (x - centre_x) * (x - centre_x) + (y - centre_y) * (y - centre_y);
    for (int colour = 0; colour < 3; colour++)
        bgr[3 * (y * side + x) + colour] = abs((int)(squared / (8 + 4 * colour) % 510) - 255);
}

/* From 0 to 1, with the weights of ITU-R BT.601. */
kernel void to_grey(global const uchar *bgr, global float *grey) {
    size_t at = get_global_id(0);
    grey[at] = (0.114f * bgr[3 * at] + 0.587f * bgr[3 * at + 1] + 0.299f * bgr[3 * at + 2]) / 255;
}
