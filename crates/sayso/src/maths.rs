//! The only two functions that SQLite and tokio need from the C maths library. Defining them here spares every hook
//! call the loading of it.
#![expect(unsafe_code, reason = "these have the names, signatures and meaning of C's own")]

#[unsafe(no_mangle)]
extern "C" fn log(x: f64) -> f64 {
    libm::log(x)
}

#[unsafe(no_mangle)]
extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    libm::pow(base, exponent)
}
