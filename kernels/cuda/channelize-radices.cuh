// SPDX-License-Identifier: MIT
// Forward transforms in registers, of a power of 2, 3 or 5 points.
#pragma once

#include "butterflies.cuh"

// Of 3 or 5 points. Bins k and N - k differ only in the sign of their sines.
template <int N> INLINE void transform_prime(float2 (&v)[N])
{
	const float2 roots[] = { root<FORWARD, 1, N>(), root<FORWARD, 2, N>() };
	float2 first = v[0], sums[N / 2], differences[N / 2];

	UNROLLED
	for (int n = 0; n < N / 2; n++) {
		float2 a = v[n + 1], b = v[N - 1 - n];

		sums[n] = { a.x + b.x, a.y + b.y };
		differences[n] = { a.x - b.x, a.y - b.y };
		v[0] = { v[0].x + sums[n].x, v[0].y + sums[n].y };
	}
	UNROLLED
	for (int k = 1; k <= N / 2; k++) {
		float2 even = first, odd = {};

		UNROLLED
		for (int n = 0; n < N / 2; n++) {
			int power = k * (n + 1) % N;
			float2 w = roots[min(power, N - power) - 1];
			float sine = power <= N / 2 ? w.y : -w.y;

			even = { fmaf(w.x, sums[n].x, even.x), fmaf(w.x, sums[n].y, even.y) };
			odd = { fmaf(-sine, differences[n].y, odd.x),
				fmaf(sine, differences[n].x, odd.y) };
		}
		v[k] = { even.x + odd.x, even.y + odd.y };
		v[N - k] = { even.x - odd.x, even.y - odd.y };
	}
}

// Multiplies bin k of part n by the root to the power n k.
template <int P, int Q, int I = Q> INLINE void twiddle_parts(float2 (&parts)[P][Q])
{
	constexpr int n = I / Q, k = I % Q;

	if constexpr (k != 0)
		parts[n][k] = times(parts[n][k], root<FORWARD, n * k, P * Q>());
	if constexpr (I + 1 < P * Q)
		twiddle_parts<P, Q, I + 1>(parts);
}

template <int N> INLINE void transform_radix(float2 (&v)[N])
{
	constexpr int P = N % 3 ? 5 : 3, Q = N / P;

	if constexpr (N % 2 == 0) {
		transform<FORWARD>(v);
	} else if constexpr (N == P) {
		transform_prime(v);
	} else {
		float2 parts[P][Q];

		UNROLLED
		for (int n = 0; n < N; n++)
			parts[n % P][n / P] = v[n];
		UNROLLED
		for (int n = 0; n < P; n++)
			transform_radix(parts[n]);
		twiddle_parts(parts);
		UNROLLED
		for (int k = 0; k < Q; k++) {
			float2 across[P];

			UNROLLED
			for (int n = 0; n < P; n++)
				across[n] = parts[n][k];
			transform_prime(across);
			UNROLLED
			for (int n = 0; n < P; n++)
				v[k + Q * n] = across[n];
		}
	}
}

// w^N, where powers[i] is w^(2^i).
template <int N> INLINE float2 raised(const float2 *powers)
{
	if constexpr (N & (N - 1))
		return times(raised<N - (1 << log2_of(N))>(powers), powers[log2_of(N)]);
	else
		return powers[log2_of(N)];
}

template <int N, int I = 1> INLINE void times_powers(float2 (&v)[N], const float2 *powers)
{
	v[I] = times(v[I], raised<I>(powers));
	if constexpr (I + 1 < N)
		times_powers<N, I + 1>(v, powers);
}

// Multiplies v[n] by w^n, where w is the twiddle at @entry of a table of @entries.
template <int N> INLINE void apply_twiddle(float2 (&v)[N], const float4 *entry, int entries)
{
	float2 powers[log2_of(N - 1) + 1];

	load_powers<FORWARD>(powers, entry, entries);
	times_powers(v, powers);
}

template <int N>
INLINE void transform_radix_twiddled(float2 (&v)[N], const float4 *entry, int entries)
{
	if constexpr (N % 2 == 0) {
		transform_twiddled<FORWARD>(v, entry, entries);
	} else {
		apply_twiddle(v, entry, entries);
		transform_radix(v);
	}
}
