//! The part of <stackrace/adapter.h> that the example uses.
use std::os::raw::{c_char, c_void};

pub type Host = *mut c_void;

pub const OMITS_NATIVE: u32 = 1 << 0;
pub const OMITS_LINES: u32 = 1 << 1;

#[repr(C)]
pub struct Dialect {
    pub omits: u32,
    pub max_frames: u32,
    pub max_string: u32,
    pub shows: u32,
}

#[repr(C)]
pub struct Adapter {
    pub abi: u32,
    pub name: *const c_char,
    pub builds: *const c_char,
    pub dialect: Dialect,
    pub promises: [[u32; 2]; 4],
    pub symbols: *const c_void,
    pub reset: extern "C" fn(Host) -> *mut c_void,
    pub sample: extern "C" fn(*mut c_void, Host),
    pub release: Option<extern "C" fn(*mut c_void)>,
    pub memory: Option<extern "C" fn(*mut c_void) -> usize>,
}

// Its pointers lead only to constants.
unsafe impl Sync for Adapter {}

extern "C" {
    pub fn sr_read(host: Host, address: u64, buffer: *mut u8, length: usize) -> bool;
    pub fn sr_runtime_address(host: Host) -> u64;
    pub fn sr_report_thread(host: Host, id: u64);
    pub fn sr_report_frame(
        host: Host,
        name: *const u8,
        name_length: usize,
        file: *const u8,
        file_length: usize,
        line: i32,
    );
    pub fn sr_report_declined(host: Host);
    pub fn sr_report_partial(host: Host);
}
