// WGSL has no literal for an infinity or a NaN.
fn f32_from(bits: u32) -> f32 { return bitcast<f32>(bits); }

fn f64_from(bits: u64) -> f64 { return bitcast<f64>(bits); }

// A driver may take it that every number equals itself.
fn f32_is_nan(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u; }

fn f64_is_nan(x: f64) -> bool { return (bitcast<u64>(x) & 0x7ffffffffffffffflu) > 0x7ff0000000000000lu; }

// Under fast maths, as on Metal, it may also take it that every number is below infinity.
fn f32_is_finite(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) < 0x7f800000u; }

fn f64_is_finite(x: f64) -> bool { return (bitcast<u64>(x) & 0x7ffffffffffffffflu) < 0x7ff0000000000000lu; }

// The next word of a kernel's draw. Another path or counter than the last means that a new draw has begun.
var<private> current_draw: vec3<u32>;
var<private> words_drawn: u32;
var<private> words_left: vec4<u32>;
fn draw_word(key: vec4<u32>, path: vec4<u32>, counter: vec4<u32>) -> u32 {
    let draw = vec3(path.xy, counter.z);
    if (any(draw != current_draw)) { current_draw = draw; words_drawn = 0u; }
    if (words_drawn % 4u == 0u) { words_left = threefry13(key ^ path, vec4(counter.xyz, words_drawn / 4u)); }
    let word = words_left.x;
    words_left = words_left.yzwx;
    words_drawn++;
    return word;
}

// Threefry-4x32, from Salmon, Moraes, Dror and Shaw (2011).
fn threefry13(key: vec4<u32>, counter: vec4<u32>) -> vec4<u32> {
    return one_round(twelve_rounds(key, counter), 6u, 20u);
}

fn twelve_rounds(key: vec4<u32>, counter: vec4<u32>) -> vec4<u32> {
    let last = 0x1bd11bdau ^ key.x ^ key.y ^ key.z ^ key.w;
    var x = four_rounds(counter + key, vec4(10u, 11u, 13u, 23u), vec4(26u, 21u, 27u, 5u)) + vec4(key.yzw, last + 1u);
    x = four_rounds(x, vec4(6u, 17u, 25u, 18u), vec4(20u, 11u, 10u, 20u)) + vec4(key.zw, last, key.x + 2u);
    return four_rounds(x, vec4(10u, 11u, 13u, 23u), vec4(26u, 21u, 27u, 5u)) + vec4(key.w, last, key.x, key.y + 3u);
}

fn four_rounds(start: vec4<u32>, first: vec4<u32>, second: vec4<u32>) -> vec4<u32> {
    let x = one_round(one_round(start, first.x, second.x).xwzy, first.y, second.y).xwzy;
    return one_round(one_round(x, first.z, second.z).xwzy, first.w, second.w).xwzy;
}

fn one_round(x: vec4<u32>, first: u32, second: u32) -> vec4<u32> {
    let sums = x.xz + x.yw;
    let by = vec2(first, second);
    let mixed = ((x.yw << by) | (x.yw >> (vec2(32u) - by))) ^ sums;
    return vec4(sums.x, mixed.x, sums.y, mixed.y);
}

// A deposit is summed as a whole number of 96 bits, lowest word first. For a float, the unit is 2^-62 of the
// power of two whose biased exponent is `largest`.
fn fixed_from_float(bits: u32, largest: u32) -> vec4<u32> {
    let exponent = (bits >> 23u) & 255u;
    let digits = ((bits & 0x7fffffu) | select(0x800000u, 0u, exponent == 0u)) << 7u;
    let down = largest - max(exponent, 1u);
    var size = vec4(0u, digits, 0u, 0u);
    if (down >= 32u) {
        size = vec4(select(digits >> (down - 32u), 0u, down >= 64u), 0u, 0u, 0u);
    } else if (down > 0u) {
        size = vec4(digits << (32u - down), digits >> down, 0u, 0u);
    }
    return fixed_signed(size, bits >> 31u == 1u);
}

fn float_from_fixed(sum: vec4<u32>, largest: u32) -> f32 {
    let is_negative = sum.z >> 31u == 1u;
    let size = vec4<f32>(fixed_signed(sum, is_negative));
    let value = ldexp(size.z * 4.0 + (size.y * 0x1p-30 + size.x * 0x1p-62), i32(largest) - 127);
    return select(value, -value, is_negative);
}

fn fixed_signed(size: vec4<u32>, is_negative: bool) -> vec4<u32> {
    return select(size, fixed_add(~size, vec4(1u, 0u, 0u, 0u)), is_negative);
}

fn fixed_add(a: vec4<u32>, b: vec4<u32>) -> vec4<u32> {
    let sum = a + b;
    let middle = sum.y + u32(sum.x < a.x);
    return vec4(sum.x, middle, sum.z + u32(sum.y < a.y) + u32(middle < sum.y), 0u);
}
