// The baselines of fields.ambi, in the style of baselines.inc.

// ---- Science

KERNEL gesummv(float alpha, float beta, IN(float) a, IN(float) b, IN(float) x, OUT(float) y, int m,
               int n) {
    EACH(i, m) {
        float sa = 0.0f, sb = 0.0f;
        for (int j = 0; j < n; j++) {
            sa += a[i * n + j] * x[j];
            sb += b[i * n + j] * x[j];
        }
        y[i] = alpha * sa + beta * sb;
    }
}

KERNEL gemm(float alpha, float beta, IN(float) a, IN(float) b, OUT(float) c, int m, int n, int k) {
    EACH2(i, m, j, n) {
        float s = 0.0f;
        for (int p = 0; p < k; p++)
            s += a[i * k + p] * b[p * n + j];
        c[i * n + j] = alpha * s + beta * c[i * n + j];
    }
}

KERNEL lbm(float omega, IN(unsigned char) solid, IN(float) f, OUT(float) g, int h, int w) {
    const int CX[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, CY[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const int BACK[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    const float W[9] = {4.f / 9,  1.f / 9,  1.f / 9,  1.f / 9, 1.f / 9,
                        1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};
    EACH2(y, h, x, w) {
        float p[9], rho = 0.0f, ux = 0.0f, uy = 0.0f;
#pragma unroll
        for (int q = 0; q < 9; q++) {
            p[q] = f[(q * h + (y - CY[q] + h) % h) * w + (x - CX[q] + w) % w];
            rho += p[q];
            ux += CX[q] * p[q];
            uy += CY[q] * p[q];
        }
        ux /= rho;
        uy /= rho;
        bool wall = solid[y * w + x];
#pragma unroll
        for (int q = 0; q < 9; q++) {
            float cu = 3 * (CX[q] * ux + CY[q] * uy);
            float eq = W[q] * rho * (1 + cu + 0.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
            g[(q * h + y) * w + x] = wall ? p[BACK[q]] : p[q] + omega * (eq - p[q]);
        }
    }
}

KERNEL lennard_jones(double box, double cutoff2, IN(double) pos, IN(int) count, IN(int) neighbours,
                     OUT(double) force, int n) {
    EACH(i, n) {
        double x = pos[3 * i], y = pos[3 * i + 1], z = pos[3 * i + 2], fx = 0, fy = 0, fz = 0;
        for (int k = 0; k < count[i]; k++) {
            int j = neighbours[k * n + i];
            double dx = x - pos[3 * j], dy = y - pos[3 * j + 1], dz = z - pos[3 * j + 2];
            dx -= box * rint(dx * (1 / box));
            dy -= box * rint(dy * (1 / box));
            dz -= box * rint(dz * (1 / box));
            double r2 = dx * dx + dy * dy + dz * dz;
            if (r2 < cutoff2) {
                double s2 = 1 / r2, s6 = s2 * s2 * s2, s = 48 * s6 * (s6 - 0.5) * s2;
                fx += dx * s;
                fy += dy * s;
                fz += dz * s;
            }
        }
        force[3 * i] = fx;
        force[3 * i + 1] = fy;
        force[3 * i + 2] = fz;
    }
}

KERNEL jacobi3d(double h2, IN(double) u, IN(double) f, OUT(double) v, int nz, int ny, int nx) {
    INSIDE3(1, z, nz, y, ny, x, nx) {
        int plane = ny * nx, i = z * plane + y * nx + x;
        v[i] = (u[i - plane] + u[i + plane] + u[i - nx] + u[i + nx] + u[i - 1] + u[i + 1] + h2 * f[i]) *
               (1.0 / 6);
    }
}

KERNEL deposit(IN(double) px, IN(double) py, IN(double) q, OUT(double) rho, int n, int w) {
    EACH(i, n) {
        int x = (int)px[i], y = (int)py[i];
        double fx = px[i] - x, fy = py[i] - y;
        atomic_add_double(&rho[y * w + x], q[i] * (1 - fx) * (1 - fy));
        atomic_add_double(&rho[y * w + x + 1], q[i] * fx * (1 - fy));
        atomic_add_double(&rho[(y + 1) * w + x], q[i] * (1 - fx) * fy);
        atomic_add_double(&rho[(y + 1) * w + x + 1], q[i] * fx * fy);
    }
}

// ---- Imaging

KERNEL grayscale(IN(unsigned char) rgb, OUT(unsigned char) gray, int n) {
    EACH(i, n)
        gray[i] = 0.299f * rgb[3 * i] + 0.587f * rgb[3 * i + 1] + 0.114f * rgb[3 * i + 2] + 0.5f;
}

KERNEL sobel(IN(unsigned char) image, OUT(unsigned char) edges, int h, int w) {
    EACH2(y, h, x, w) {
        int left = max(x - 1, 0), right = min(x + 1, w - 1);
        int up = max(y - 1, 0) * w, row = y * w, down = min(y + 1, h - 1) * w;
        int falling = image[down + right] - image[up + left];
        int rising = image[up + right] - image[down + left];
        int gx = falling + rising + 2 * (image[row + right] - image[row + left]);
        int gy = falling - rising + 2 * (image[down + x] - image[up + x]);
        edges[row + x] = min((int)(abs(gx) + abs(gy)), 255);
    }
}

KERNEL resize(IN(unsigned char) source, OUT(unsigned char) target, int sh, int sw, int h, int w) {
    EACH2(y, h, x, w) {
        float sy = fmax((y + 0.5f) * ((float)sh / h) - 0.5f, 0.0f);
        float sx = fmax((x + 0.5f) * ((float)sw / w) - 0.5f, 0.0f);
        int y0 = (int)sy, x0 = (int)sx, y1 = min(y0 + 1, sh - 1), x1 = min(x0 + 1, sw - 1);
        float fy = sy - y0, fx = sx - x0;
#pragma unroll
        for (int c = 0; c < 3; c++) {
            float a = source[(y0 * sw + x0) * 3 + c], b = source[(y0 * sw + x1) * 3 + c];
            float d = source[(y1 * sw + x0) * 3 + c], e = source[(y1 * sw + x1) * 3 + c];
            float top = a + (b - a) * fx, bottom = d + (e - d) * fx;
            target[(y * w + x) * 3 + c] = top + (bottom - top) * fy + 0.5f;
        }
    }
}

DEVICE unsigned char weigh(unsigned front, unsigned back, unsigned alpha) {
    return (front * alpha + back * (255 - alpha) + 127) / 255;
}

KERNEL blend(IN(uchar4) front, IN(uchar4) back, OUT(uchar4) result, int n) {
    EACH(i, n) {
        uchar4 f = front[i], b = back[i];
        result[i] = UCHAR4(weigh(f.x, b.x, f.w), weigh(f.y, b.y, f.w), weigh(f.z, b.z, f.w),
                           weigh(255, b.w, f.w));
    }
}

DEVICE int middle(int a, int b, int c) {
    return max(min(a, b), min(max(a, b), c));
}

KERNEL median(IN(unsigned char) image, OUT(unsigned char) result, int h, int w) {
    EACH2(y, h, x, w) {
        int i = y * w + x;
        if (y == 0 || x == 0 || y == h - 1 || x == w - 1) {
            result[i] = image[i];
            NEXT;
        }
        int low = 0, high = 255, middles[3];
#pragma unroll
        for (int r = 0; r < 3; r++) {
            int at = i + (r - 1) * w, a = image[at - 1], b = image[at], c = image[at + 1];
            low = max(low, min(min(a, b), c));
            high = min(high, max(max(a, b), c));
            middles[r] = middle(a, b, c);
        }
        result[i] = middle(low, middle(middles[0], middles[1], middles[2]), high);
    }
}

KERNEL blur_rows(int radius, IN(unsigned char) image, OUT(unsigned char) result, int h, int w) {
    EACH2(y, h, column, 3 * w) {
        int x = column / 3, i = y * w * 3 + column;
        int sum = 0, count = 0;
        for (int dx = -radius; dx <= radius; dx++) {
            if (x + dx < 0 || x + dx >= w)
                continue;
            sum += image[i + 3 * dx];
            count++;
        }
        result[i] = sum / count;
    }
}

// ---- Grids

KERNEL wave3d(IN(float) speed2, IN(float) now, OUT(float) other, int nz, int ny, int nx) {
    const float C[5] = {-205.f / 72, 8.f / 5, -1.f / 5, 8.f / 315, -1.f / 560};
    INSIDE3(4, z, nz, y, ny, x, nx) {
        int plane = ny * nx, i = z * plane + y * nx + x;
        float laplacian = 3 * C[0] * now[i];
#pragma unroll
        for (int r = 1; r < 5; r++)
            laplacian += C[r] * (now[i - r] + now[i + r] + now[i - r * nx] + now[i + r * nx] +
                                 now[i - r * plane] + now[i + r * plane]);
        other[i] = 2 * now[i] - other[i] + speed2[i] * laplacian;
    }
}

KERNEL gray_scott(float feed, float kill, IN(float) u, IN(float) v, OUT(float) next_u,
                  OUT(float) next_v, int h, int w) {
    EACH2(y, h, x, w) {
        int i = y * w + x;
        int up = (y == 0 ? h - 1 : y - 1) * w + x, down = (y == h - 1 ? 0 : y + 1) * w + x;
        int left = y * w + (x == 0 ? w - 1 : x - 1), right = y * w + (x == w - 1 ? 0 : x + 1);
        float around_u = u[up] + u[down] + u[left] + u[right] - 4 * u[i];
        float around_v = v[up] + v[down] + v[left] + v[right] - 4 * v[i];
        float reaction = u[i] * v[i] * v[i];
        next_u[i] = u[i] + 0.16f * around_u - reaction + feed * (1 - u[i]);
        next_v[i] = v[i] + 0.08f * around_v + reaction - (feed + kill) * v[i];
    }
}

KERNEL red_black(int colour, double omega, IN(double) f, OUT(double) u, int h, int w) {
    INSIDE2(1, y, h, x, w) {
        if (((x + y) & 1) != colour)
            NEXT;
        int i = y * w + x;
        double mean = 0.25 * (u[i - w] + u[i + w] + u[i - 1] + u[i + 1] - f[i]);
        u[i] += omega * (mean - u[i]);
    }
}

KERNEL full_weighting(IN(double) fine, OUT(double) coarse, int h, int w) {
    INSIDE2(1, y, h, x, w) {
        int row = 2 * w - 1, i = 2 * y * row + 2 * x;
        double sides = fine[i - row] + fine[i + row] + fine[i - 1] + fine[i + 1];
        double corners = fine[i - row - 1] + fine[i - row + 1] + fine[i + row - 1] + fine[i + row + 1];
        coarse[y * w + x] = (4 * fine[i] + 2 * sides + corners) / 16;
    }
}

// ---- Particles

typedef struct {
    float x, y, z, vx, vy, vz;
} Particle;

KERNEL bounce(float dt, OUT(Particle) particles, int n) {
    EACH(i, n) {
        Particle p = particles[i];
        p.vz -= 9.81f * dt;
        p.x += p.vx * dt;
        p.y += p.vy * dt;
        p.z += p.vz * dt;
        if (p.z < 0) {
            p.z = -p.z;
            p.vz *= -0.9f;
        }
        particles[i] = p;
    }
}

KERNEL sph_density(float radius, IN(float) position, IN(int) neighbours, OUT(float) density, int n,
                   int most) {
    EACH(i, n) {
        float x = position[3 * i], y = position[3 * i + 1], z = position[3 * i + 2], sum = 0.0f;
        for (int k = 0; k < most; k++) {
            int j = neighbours[i * most + k];
            if (j < 0)
                continue;
            float dx = x - position[3 * j], dy = y - position[3 * j + 1], dz = z - position[3 * j + 2];
            float d = radius * radius - (dx * dx + dy * dy + dz * dz);
            if (d > 0)
                sum += d * d * d;
        }
        density[i] = sum;
    }
}

// ---- Graphs

KERNEL pagerank(float damping, IN(int) starts, IN(int) sources, IN(int) degree, IN(float) rank,
                OUT(float) next, int n) {
    EACH(v, n) {
        float sum = 0.0f;
        for (int e = starts[v], end = starts[v + 1]; e < end; e++)
            sum += rank[sources[e]] / degree[sources[e]];
        next[v] = (1 - damping) / n + damping * sum;
    }
}

KERNEL bfs_step(int depth, IN(int) starts, IN(int) targets, IN(int) level, OUT(int) next, int n) {
    EACH(v, n) {
        int found = level[v];
        if (found < 0)
            for (int e = starts[v], end = starts[v + 1]; e < end; e++)
                if (level[targets[e]] == depth) {
                    found = depth + 1;
                    break;
                }
        next[v] = found;
    }
}

typedef struct {
    int from, to, weight;
} Edge;

KERNEL relax_edges(IN(Edge) edges, IN(int) cost, OUT(int) next, int m) {
    EACH(e, m) {
        Edge edge = edges[e];
        int through = cost[edge.from] + edge.weight;
        if (through < cost[edge.to])
            atomic_min(&next[edge.to], through);
    }
}

// ---- Finance

DEVICE float next_uniform(unsigned *state) {
    *state = *state * 747796405u + 2891336453u;
    unsigned word = ((*state >> ((*state >> 28) + 4)) ^ *state) * 277803737u;
    return ((((word >> 22) ^ word) >> 8) + 1) / 16777216.0f;
}

KERNEL asian_option(int steps, float drift, float volatility, IN(unsigned) seeds, OUT(float) payoff,
                    int n) {
    EACH(path, n) {
        unsigned state = seeds[path];
        float price = 1.0f, sum = 0.0f;
        for (int t = 0; t < steps; t++) {
            float radius = sqrt(-2 * log(next_uniform(&state)));
            float normal = radius * cos(6.2831853f * next_uniform(&state));
            price *= exp(drift + volatility * normal);
            sum += price;
        }
        payoff[path] = fmax(sum / steps - 1, 0.0f);
    }
}

KERNEL moving_average(int window, IN(double) prices, OUT(double) average, int assets, int days) {
    EACH2(a, assets, day, days) {
        int first = max(day - window + 1, 0);
        double sum = 0;
        for (int t = first; t <= day; t++)
            sum += prices[a * days + t];
        average[a * days + day] = sum / (day + 1 - first);
    }
}

KERNEL present_value(IN(double) flows, IN(double) rate, OUT(double) value, int n, int periods) {
    EACH(bond, n) {
        double factor = 1 / (1 + rate[bond]), discount = 1, sum = 0;
        for (int t = 0; t < periods; t++) {
            discount *= factor;
            sum += flows[bond * periods + t] * discount;
        }
        value[bond] = sum;
    }
}

// ---- Learning

KERNEL bias_gelu(IN(bf16) x, IN(bf16) bias, OUT(bf16) y, int tokens, int d) {
    EACH2(t, tokens, j, d) {
        float v = from_bf16(x[t * d + j]) + from_bf16(bias[j]);
        y[t * d + j] = to_bf16(0.5f * v * (1 + tanh(0.7978846f * (v + 0.044715f * v * v * v))));
    }
}

KERNEL adam(float rate, IN(bf16) gradient, OUT(float) m, OUT(float) v, OUT(float) weights, int n) {
    EACH(i, n) {
        float g = from_bf16(gradient[i]);
        float first = 0.9f * m[i] + 0.1f * g, second = 0.999f * v[i] + 0.001f * g * g;
        m[i] = first;
        v[i] = second;
        weights[i] -= rate * first / (sqrt(second) + 1e-8f);
    }
}

KERNEL rotary(IN(half) x, IN(float) cosine, IN(float) sine, OUT(half) y, int tokens, int heads,
              int pairs) {
    EACH3(t, tokens, head, heads, j, pairs) {
        int i = (t * heads + head) * 2 * pairs + j;
        float a = LOAD_HALF(x, i), b = LOAD_HALF(x, i + pairs);
        float c = cosine[t * pairs + j], s = sine[t * pairs + j];
        STORE_HALF(y, i, a * c - b * s);
        STORE_HALF(y, i + pairs, b * c + a * s);
    }
}

KERNEL swap_halves(IN(unsigned short) x, OUT(unsigned short) y, int m, int d) {
    EACH2(i, m, j, d) {
        y[2 * i * d + j] = x[(2 * i + 1) * d + j];
        y[(2 * i + 1) * d + j] = x[2 * i * d + j];
    }
}

KERNEL embedding(IN(bf16) table, IN(int) ids, OUT(bf16) y, int tokens, int d) {
    EACH2(t, tokens, j, d)
        y[t * d + j] = table[ids[t] * d + j];
}

KERNEL max_pool(IN(half) x, OUT(half) y, int h, int w, int oh, int ow, int channels,
                int rows) {
    EACH3(row, rows, ox, ow, c, channels) {
        int b = row / oh, oy = row - b * oh;
        float best = -INFINITY;
#pragma unroll
        for (int ky = 0; ky < 3; ky++)
#pragma unroll
            for (int kx = 0; kx < 3; kx++) {
                int iy = 2 * oy + ky - 1, ix = 2 * ox + kx - 1;
                if (iy >= 0 && iy < h && ix >= 0 && ix < w)
                    best = fmax(best, LOAD_HALF(x, ((b * h + iy) * w + ix) * channels + c));
            }
        STORE_HALF(y, (row * ow + ox) * channels + c, best);
    }
}

KERNEL nearest_centre(IN(float) points, IN(float) centres, OUT(int) label, int n, int k, int d) {
    EACH(i, n) {
        float best = INFINITY;
        int choice = 0;
        for (int c = 0; c < k; c++) {
            float sum = 0.0f;
            for (int j = 0; j < d; j++) {
                float difference = points[i * d + j] - centres[c * d + j];
                sum += difference * difference;
            }
            if (sum < best) {
                best = sum;
                choice = c;
            }
        }
        label[i] = choice;
    }
}
