/* lorenz.cl, with a vector for each system. */
kernel void advance(global float4 *u, float dt, float rho) {
    size_t i = get_global_id(0);
    float4 p = u[i];
    float4 slope = (float4)(10 * (p.y - p.x), p.x * (rho - p.z) - p.y, p.x * p.y - 8.0f / 3 * p.z, 0);
    u[i] = p + dt * slope;
}
