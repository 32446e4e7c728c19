/* <clrunner/random.h>: random numbers that keep no state. docs/kernels.md describes them.
 *
 * Stored results do not depend on this text, so no value that it gives may ever change. It is
 * straight code on scalars with no inexact function, so that a loop over items vectorises and
 * rounds alike in every form. Its own names end with _, to stay clear of a job's macros. */
#ifndef INCLUDED_CLRUNNER_RANDOM_H
#define INCLUDED_CLRUNNER_RANDOM_H

/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): four words of counter, and two of key. */
typedef struct {
    uint a_, b_, c_, d_, key0_, key1_;
} clr_philox_;

/* Through pointers, since Oclgrind cannot run an inlined function that returns a struct. */
__attribute__((always_inline)) void clr_round_(clr_philox_ *at_) {
    ulong first_ = (ulong)at_->a_ * 0xD2511F53UL, second_ = (ulong)at_->c_ * 0xCD9E8D57UL;
    at_->a_ = (uint)(second_ >> 32) ^ at_->b_ ^ at_->key0_;
    at_->b_ = (uint)second_;
    at_->c_ = (uint)(first_ >> 32) ^ at_->d_ ^ at_->key1_;
    at_->d_ = (uint)first_;
    at_->key0_ += 0x9E3779B9U;
    at_->key1_ += 0xBB67AE85U;
}

__attribute__((always_inline)) void clr_block_(clr_philox_ *at_, ulong seed_, ulong step_,
                                               ulong item_) {
    at_->a_ = (uint)item_;
    at_->b_ = (uint)(item_ >> 32);
    at_->c_ = (uint)step_;
    at_->d_ = (uint)(step_ >> 32);
    at_->key0_ = (uint)seed_;
    at_->key1_ = (uint)(seed_ >> 32);
    clr_round_(at_); clr_round_(at_); clr_round_(at_); clr_round_(at_); clr_round_(at_);
    clr_round_(at_); clr_round_(at_); clr_round_(at_); clr_round_(at_); clr_round_(at_);
}

__attribute__((always_inline)) uint4 clr_bits(ulong seed_, ulong step_, ulong item_) {
    clr_philox_ block_;
    clr_block_(&block_, seed_, step_, item_);
    return (uint4)(block_.a_, block_.b_, block_.c_, block_.d_);
}

__attribute__((always_inline)) float clr_uniform(ulong seed_, ulong step_, ulong item_) {
    clr_philox_ block_;
    clr_block_(&block_, seed_, step_, item_);
    return (float)(int)(block_.a_ >> 8) * 0x1p-24f;
}

/* One step of Horner's rule. */
__attribute__((always_inline)) float clr_term_(float sum_, float square_, float divisor_) {
    return fma(sum_, square_, 1 / divisor_);
}

/* Box and Muller's sqrt(-2 log(1 - u)) sin(pi (v - 1/2)). With 1 - u = m 2^-n, where m lies between
 * sqrt(1/2) and sqrt(2), log m is 2 atanh((m - 1) / (m + 1)). That and the sine are series. */
__attribute__((always_inline)) float clr_normal(ulong seed_, ulong step_, ulong item_) {
    clr_philox_ block_;
    clr_block_(&block_, seed_, step_, item_);
    uint rest_ = ~block_.a_ | 1U, zeros_ = clz(rest_), top_ = rest_ << zeros_;
    uint doubled_ = top_ < 0xB504F334U;
    float excess_ = (float)(int)(top_ << doubled_) * 0x1p-32f;
    float ratio_ = excess_ / (excess_ + 2), square_ = ratio_ * ratio_;
    float sum_ = clr_term_(clr_term_(clr_term_(0, square_, 9), square_, 7), square_, 5);
    sum_ = clr_term_(clr_term_(sum_, square_, 3), square_, 1);
    float radius_ = sqrt(fma((float)(int)(zeros_ + doubled_), (float)(2 * M_LN2_F),
                             (float)(-4 * ratio_ * sum_)));

    float angle_ = (float)(int)(block_.c_ ^ 0x80000000U) * (M_PI_F * 0x1p-32f);
    square_ = -(angle_ * angle_);
    sum_ = clr_term_(clr_term_(0, square_, 6227020800.0f), square_, 39916800.0f);
    sum_ = clr_term_(clr_term_(clr_term_(sum_, square_, 362880), square_, 5040), square_, 120);
    sum_ = clr_term_(clr_term_(sum_, square_, 6), square_, 1);
    return fma(radius_, angle_ * sum_, (float)0);
}

/* Whoever reads the source to fuse it takes this branch, as fusion/syntax/expansion.c says. */
#if defined(cl_khr_fp64) || defined(CLRUNNER_ANALYSIS)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__attribute__((always_inline)) double clr_uniform_double(ulong seed_, ulong step_, ulong item_) {
    clr_philox_ block_;
    clr_block_(&block_, seed_, step_, item_);
    return (double)(long)((ulong)block_.a_ << 21 | block_.b_ >> 11) * 0x1p-53;
}

__attribute__((always_inline)) double clr_terms_(double sum_, double square_, double divisor_,
                                                 double next_) {
    return fma(fma(sum_, square_, 1 / divisor_), square_, 1 / next_);
}

__attribute__((always_inline)) double clr_normal_double(ulong seed_, ulong step_, ulong item_) {
    clr_philox_ block_;
    clr_block_(&block_, seed_, step_, item_);
    ulong rest_ = ~((ulong)block_.a_ << 32 | block_.b_) | 1UL;
    ulong zeros_ = clz(rest_), top_ = rest_ << zeros_, doubled_ = top_ < 0xB504F333F9DE6485UL;
    double excess_ = (double)(long)(top_ << doubled_) * 0x1p-64;
    double ratio_ = excess_ / (excess_ + 2), square_ = ratio_ * ratio_;
    double sum_ = clr_terms_(clr_terms_(0, square_, 19, 17), square_, 15, 13);
    sum_ = clr_terms_(clr_terms_(clr_terms_(sum_, square_, 11, 9), square_, 7, 5), square_, 3, 1);
    double radius_ = sqrt(fma((double)(int)(zeros_ + doubled_), (double)(2 * M_LN2),
                              -4 * ratio_ * sum_));

    long turn_ = (long)((ulong)(block_.c_ ^ 0x80000000U) << 32 | block_.d_);
    double angle_ = (double)turn_ * (M_PI * 0x1p-64);
    square_ = -(angle_ * angle_);
    sum_ = clr_terms_(0, square_, 121645100408832000.0, 355687428096000.0);
    sum_ = clr_terms_(sum_, square_, 1307674368000.0, 6227020800.0);
    sum_ = clr_terms_(clr_terms_(sum_, square_, 39916800.0, 362880), square_, 5040, 120);
    sum_ = clr_terms_(sum_, square_, 6, 1);
    return fma(radius_, angle_ * sum_, (double)0);
}

#endif
#endif
