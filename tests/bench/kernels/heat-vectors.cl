/* Heat, with four cells of a row in each vector. Beyond the edge it is cold. */
kernel void diffuse(global const float4 *u, global float4 *u_next, int n, float alpha) {
    int x = get_global_id(0), y = get_global_id(1), row = n / 4, i = y * row + x;
    float4 c = u[i];
    float4 left = (float4)(x > 0 ? u[i - 1].w : 0.0f, c.xyz);
    float4 right = (float4)(c.yzw, x < row - 1 ? u[i + 1].x : 0.0f);
    float4 above = y > 0 ? u[i - row] : (float4)(0);
    float4 below = y < n - 1 ? u[i + row] : (float4)(0);
    u_next[i] = c + alpha * (left + right + above + below - 4 * c);
}
