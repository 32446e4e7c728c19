/* The vorticity w of a flow on a periodic square: dw/dt = -u . grad w + viscosity * laplace w.
 * Derivatives are taken in the spectrum, and products on the grid. */

kernel void stir(global float *product, int n, int k, float ripple) {
    int i = get_global_id(0), j = get_global_id(1);
    float x = 2 * M_PI_F * i / n, y = 2 * M_PI_F * j / n;
    product[j * n + i] = 2 * k * cos(k * x) * cos(k * y) + ripple * (sin(x + 2 * y) + cos(y + 1));
}

/* In NumPy's order: the second half of the rows has the negative ones. */
float2 wave_vector(int n) {
    int i = get_global_id(0), j = get_global_id(1);
    return (float2)(i, 2 * j < n ? j : j - n);
}

kernel void differentiate(global const float2 *spectrum, global float2 *spectra, int n) {
    int i = get_global_id(1) * (n / 2 + 1) + get_global_id(0), plane = n * (n / 2 + 1);
    float2 q = wave_vector(n), w = spectrum[i], iw = (float2)(-w.y, w.x);
    float square = max(dot(q, q), 1.0f);
    spectra[i] = w;
    spectra[i + plane] = q.x * iw;
    spectra[i + 2 * plane] = q.y * iw;
    spectra[i + 3 * plane] = q.y * iw / square;
    spectra[i + 4 * plane] = -q.x * iw / square;
}

kernel void advect(global const float *fields, global float *product, int n, float drift) {
    int i = get_global_id(1) * n + get_global_id(0), plane = n * n;
    float u = fields[i + 3 * plane] + drift, v = fields[i + 4 * plane];
    product[i] = u * fields[i + plane] + v * fields[i + 2 * plane];
}

/* Williamson's Runge-Kutta scheme of third order. The upper third of the waves gets nothing from
 * the product, in which it would be aliased. */
constant float KEPT[] = {0, -5.0f / 9, -153.0f / 128}, TAKEN[] = {1.0f / 3, 15.0f / 16, 8.0f / 15};

kernel void advance(global float2 *spectrum, global float2 *change, global const float2 *transport,
                    int n, int substep, float dt, float viscosity) {
    int i = get_global_id(1) * (n / 2 + 1) + get_global_id(0);
    float2 q = wave_vector(n), rate = -viscosity * dot(q, q) * spectrum[i];
    if (3 * max(q.x, fabs(q.y)) < n) rate -= transport[i];
    change[i] = KEPT[substep] * change[i] + dt * rate;
    spectrum[i] += TAKEN[substep] * change[i];
}
