/* Scales each row to a mean square of 1. */
kernel void rescale(global const float *x, global float *normed, int width) {
    int first = get_global_id(0) * width;
    float squares = 0;
    for (int i = 0; i < width; i++)
        squares += x[first + i] * x[first + i];
    float scale = rsqrt(squares / width + 1e-6f);
    for (int i = 0; i < width; i++)
        normed[first + i] = scale * x[first + i];
}

/* out = in @ weights, and with `rectify` no less than 0. */
kernel void dense(global const float *in, global const float *weights, global float *out,
                  int inputs, int outputs, int rectify) {
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int i = 0; i < inputs; i++)
        sum += in[row * inputs + i] * weights[i * outputs + column];
    out[row * outputs + column] = rectify ? fmax(sum, 0.0f) : sum;
}

kernel void add(global float *x, global const float *update) {
    size_t at = get_global_id(0);
    x[at] += update[at];
}
