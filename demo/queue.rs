//! A recursive enum, which debug info describes with a variant part.
#![no_std]

pub enum Queue<'a> {
    Empty,
    Waiting { reader: u32, rest: &'a Queue<'a> },
}

#[no_mangle]
pub fn last_reader(mut queue: &Queue) -> u32 {
    let mut last = 0;
    while let Queue::Waiting { reader, rest } = queue {
        last = *reader;
        queue = rest;
    }
    last
}
