//! A small unwinder for CPython 3.13, with its adapter. It has a bug for the fuzzer to find.
mod stackrace;

use stackrace::*;
use std::os::raw::c_void;

// Offsets, from stackrace's layouts/3.13.layout.
const RUNTIME_INTERPRETERS: u64 = 632;
const INTERPRETER_NEXT: u64 = 7264;
const INTERPRETER_THREADS: u64 = 7344;
const THREAD_NEXT: u64 = 8;
const THREAD_CURRENT_FRAME: u64 = 72;
const THREAD_NATIVE_ID: u64 = 160;
const FRAME_PREVIOUS: u64 = 8;
const FRAME_INSTRUCTION: u64 = 56;
const FRAME_OWNER: u64 = 70;
const CODE_FILENAME: u64 = 112;
const CODE_QUALNAME: u64 = 128;
const CODE_FIRST_TRACEABLE: u64 = 184;
const CODE_BYTECODE: u64 = 200;
const STRING_LENGTH: u64 = 16;
const STRING_STATE: u64 = 32;
const STRING_ASCII_DATA: u64 = 40;
const STRING_OTHER_DATA: u64 = 56;

const OWNED_BY_GENERATOR: u8 = 1;
const OWNED_BY_C_STACK: u8 = 3;
const MAX_LIST: usize = 300;
const MAX_FRAMES: usize = 128;
const MAX_STRING: usize = 1024;

struct Target(Host);

impl Target {
    fn read(&self, base: u64, offset: u64, buffer: &mut [u8]) -> Option<()> {
        let address = base.wrapping_add(offset);
        unsafe { sr_read(self.0, address, buffer.as_mut_ptr(), buffer.len()) }.then_some(())
    }

    fn bytes<const N: usize>(&self, base: u64, offset: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.read(base, offset, &mut bytes).map(|()| bytes)
    }

    fn word(&self, base: u64, offset: u64) -> Option<u64> {
        self.bytes(base, offset).map(u64::from_ne_bytes)
    }

    fn text(&self, string: u64) -> Option<String> {
        let length = self.word(string, STRING_LENGTH)? as usize;
        let [state] = self.bytes(string, STRING_STATE)?;
        let (width, compact, ascii) = (usize::from(state >> 2 & 7), state & 32, state & 64);
        if length > MAX_STRING || !matches!(width, 1 | 2 | 4) {
            return None;
        }
        let mut data = vec![0; length * width];
        match (compact, ascii) {
            (0, _) => self.read(self.word(string, STRING_OTHER_DATA)?, 0, &mut data)?,
            (_, 0) => self.read(string, STRING_OTHER_DATA, &mut data)?,
            _ => self.read(string, STRING_ASCII_DATA, &mut data)?,
        }
        let units = data.chunks(width).map(|unit| {
            let mut bytes = [0; 2]; // the bug: a character may have four
            bytes[..width].copy_from_slice(unit);
            char::from_u32(u16::from_le_bytes(bytes).into()).unwrap_or(char::REPLACEMENT_CHARACTER)
        });
        Some(units.collect())
    }

    /// Reports the frame, unless it marks an entry from C, is a shim or has not started.
    fn report_frame(&self, frame: u64) -> Option<bool> {
        let [owner] = self.bytes(frame, FRAME_OWNER)?;
        if owner == OWNED_BY_C_STACK {
            return Some(false);
        }
        let code = self.word(frame, 0)?;
        let start = u32::from_ne_bytes(self.bytes(code, CODE_FIRST_TRACEABLE)?);
        let offset = self.word(frame, FRAME_INSTRUCTION)?.wrapping_sub(code);
        if owner != OWNED_BY_GENERATOR && offset < CODE_BYTECODE + 2 * u64::from(start) {
            return Some(false);
        }
        let name = self.text(self.word(code, CODE_QUALNAME)?)?;
        let file = self.text(self.word(code, CODE_FILENAME)?)?;
        unsafe {
            sr_report_frame(
                self.0,
                name.as_ptr(),
                name.len(),
                file.as_ptr(),
                file.len(),
                0,
            )
        };
        Some(true)
    }

    fn report_frames(&self, thread: u64) -> Option<()> {
        let (mut frame, mut shown) = (self.word(thread, THREAD_CURRENT_FRAME)?, 0);
        for _ in 0..4 * MAX_FRAMES {
            if frame == 0 || shown == MAX_FRAMES {
                return Some(());
            }
            shown += usize::from(self.report_frame(frame)?);
            frame = self.word(frame, FRAME_PREVIOUS)?;
        }
        None
    }

    fn list(&self, mut node: u64, next: u64) -> Option<Vec<u64>> {
        let mut nodes = Vec::new();
        while node != 0 && nodes.len() < MAX_LIST && !nodes.contains(&node) {
            nodes.push(node);
            node = self.word(node, next)?;
        }
        (node == 0).then_some(nodes)
    }

    fn report_threads(&self) -> Option<()> {
        let newest = self.word(unsafe { sr_runtime_address(self.0) }, RUNTIME_INTERPRETERS)?;
        let mut threads = Vec::new();
        for interpreter in self.list(newest, INTERPRETER_NEXT)? {
            threads = self.list(self.word(interpreter, INTERPRETER_THREADS)?, THREAD_NEXT)?;
            for &thread in &threads {
                unsafe { sr_report_thread(self.0, self.word(thread, THREAD_NATIVE_ID)?) };
                if self.report_frames(thread).is_none() {
                    unsafe { sr_report_declined(self.0) };
                }
            }
        }
        // The last is the main interpreter, unless a new one with no threads hides it.
        (!threads.is_empty()).then_some(())
    }
}

extern "C" fn reset(_host: Host) -> *mut c_void {
    std::ptr::null_mut()
}

extern "C" fn sample(_state: *mut c_void, host: Host) {
    if Target(host).report_threads().is_none() {
        unsafe { sr_report_partial(host) };
    }
}

const NAME: &[u8] = b"rust-example\0";
const BUILDS: &[u8] = b"3.13\0";

#[no_mangle]
#[allow(non_upper_case_globals)]
static sr_linked_adapter: Adapter = Adapter {
    abi: 1,
    name: NAME.as_ptr().cast(),
    builds: BUILDS.as_ptr().cast(),
    dialect: Dialect {
        omits: OMITS_NATIVE | OMITS_LINES,
        max_frames: MAX_FRAMES as u32,
        max_string: MAX_STRING as u32,
        shows: 0,
    },
    promises: [[0; 2]; 4],
    symbols: std::ptr::null(),
    reset,
    sample,
    release: None,
    memory: None,
};
