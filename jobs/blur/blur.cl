// The binomial blur (1 8 28 56 70 56 28 8 1) / 256, along the direction (DX, DY).
// A linear filter weighs two neighbours in one read, so five reads do for nine pixels.

kernel void blur(read_only image2d_t from, write_only image2d_t to, sampler_t smooth) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 centre = convert_float2(at) + 0.5f;
    float2 near = (float2)(DX, DY) * (1 + 28.0f / (56 + 28));
    float2 far = (float2)(DX, DY) * (3 + 1.0f / (8 + 1));
    float4 sum = 70 * read_imagef(from, smooth, centre);
    sum += (56 + 28) * read_imagef(from, smooth, centre - near);
    sum += (56 + 28) * read_imagef(from, smooth, centre + near);
    sum += (8 + 1) * read_imagef(from, smooth, centre - far);
    sum += (8 + 1) * read_imagef(from, smooth, centre + far);
    write_imagef(to, at, sum / 256);
}
