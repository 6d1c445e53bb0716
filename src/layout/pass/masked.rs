//! Copies of up to 64 bytes with no branch on the length, by whichever masked moves the processor has.
//!
//! They are assembly so that they can be inlined into code that is compiled for any x86-64.

/// Copies `bytes` bytes, or else says that this processor has no quick way to.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`] on bytes, and `bytes <= 64`.
#[cfg(all(target_arch = "x86_64", not(miri)))]
#[inline(always)]
pub(super) unsafe fn copy_masked(from: *const u8, to: *mut u8, bytes: usize) -> bool {
    // An empty `Vec` points at an unmapped page, which is slow even under an empty mask.
    let from: *const u8 = std::hint::select_unpredictable(bytes == 0, to.cast_const(), from);
    // SAFETY: the caller's promise, and the processor has what each way needs.
    unsafe {
        if is_x86_feature_detected!("avx512bw") {
            x86::copy_bytes(from, to, bytes);
        } else if bytes.is_multiple_of(4) && x86::has_quick_word_masks() {
            x86::copy_words(from, to, bytes);
        } else {
            return false;
        }
    }
    true
}

#[cfg(not(all(target_arch = "x86_64", not(miri))))]
pub(super) unsafe fn copy_masked(_: *const u8, _: *mut u8, _: usize) -> bool {
    false
}

#[cfg(all(target_arch = "x86_64", not(miri)))]
mod x86 {
    use std::arch::asm;
    use std::sync::LazyLock;

    /// Any 64 bytes of it that start at a word are a mask of some first words.
    static MASKS: [[i32; 16]; 2] = [[-1; 16], [0; 16]];

    /// AMD's processors without AVX-512 make masked stores in microcode, far slower than plain ones.
    #[inline(always)]
    pub fn has_quick_word_masks() -> bool {
        static IS_QUICK: LazyLock<bool> = LazyLock::new(|| {
            // SAFETY: every x86-64 processor has `cpuid`.
            #[allow(unused_unsafe, reason = "older Rust versions need the block")]
            let maker: u32 = unsafe { std::arch::x86_64::__cpuid(0) }.ebx;
            is_x86_feature_detected!("avx2") && maker.to_le_bytes() == *b"Genu"
        });
        *IS_QUICK
    }

    /// # Safety
    /// As for [`super::copy_masked`], and the processor has AVX-512BW.
    #[inline(always)]
    pub unsafe fn copy_bytes(from: *const u8, to: *mut u8, bytes: usize) {
        let mask: u64 = ((1u128 << (bytes % 128)) - 1) as u64;
        // SAFETY: the processor has these instructions, and they touch only the bytes of the mask.
        unsafe {
            asm!(
                "kmovq k1, {mask}",
                "vmovdqu8 zmm16 {{k1}} {{z}}, [{from}]",
                "vmovdqu8 [{to}] {{k1}}, zmm16",
                mask = in(reg) mask,
                from = in(reg) from,
                to = in(reg) to,
                out("k1") _,
                out("zmm16") _,
                options(nostack, preserves_flags),
            );
        }
    }

    /// It keeps to 16-byte registers, since wider ones would slow the SSE code around it.
    ///
    /// # Safety
    /// As for [`super::copy_masked`], `bytes` is a multiple of 4, and the processor has AVX2.
    #[inline(always)]
    pub unsafe fn copy_words(from: *const u8, to: *mut u8, bytes: usize) {
        let mask: *const u8 = MASKS.as_ptr().cast::<u8>().wrapping_add(64 - bytes);
        // SAFETY: the 64 bytes from `mask` on lie in `MASKS`, and select just the first `bytes`.
        unsafe {
            asm!(
                ".irp offset, 0, 16, 32, 48",
                "vmovdqu {selected}, [{mask} + \\offset]",
                "vpmaskmovd {words}, {selected}, [{from} + \\offset]",
                "vpmaskmovd [{to} + \\offset], {selected}, {words}",
                ".endr",
                mask = in(reg) mask,
                from = in(reg) from,
                to = in(reg) to,
                selected = out(xmm_reg) _,
                words = out(xmm_reg) _,
                options(nostack, preserves_flags),
            );
        }
    }

    #[test]
    fn word_masks_copy_exactly_the_row_at_every_length_and_misalignment() {
        if !is_x86_feature_detected!("avx2") {
            return println!("SKIPPED: this processor has no AVX2");
        }
        let source: Vec<u8> = (0..64).collect();
        for (bytes, start) in (0..=16).flat_map(|words| (0..65).map(move |at| (4 * words, at))) {
            let (mut target, mut expected) = ([0xFF; 200], [0xFF; 200]);
            // SAFETY: both buffers hold the bytes.
            unsafe { copy_words(source.as_ptr(), target.as_mut_ptr().add(start), bytes) };
            expected[start..start + bytes].copy_from_slice(&source[..bytes]);
            assert_eq!(target, expected, "{bytes} bytes at {start}");
        }
    }
}
