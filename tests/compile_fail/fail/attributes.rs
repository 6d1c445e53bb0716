use cunest::DeviceLayout;

#[derive(DeviceLayout)]
#[layout(align = 16, skip, bound = "T T")]
struct AllAtOnce {
    #[layout(compcat)]
    unknown: Vec<u8>,
    #[layout(skip, skip)]
    twice: u8,
    #[layout(skip, compact)]
    in_conflict: Vec<u8>,
    #[layout(compact, pointer)]
    two_descriptors: Vec<u8>,
    #[layout(align = 48)]
    no_power_of_two: Vec<u8>,
    #[layout(rename = "x; }; int main() { //")]
    code: u8,
    #[layout(rename = unquoted)]
    no_string: u8,
    #[layout(with = )]
    no_adapter: u8,
    #[layout(pod = true)]
    valued: u8,
    #[layout(compact align = 8)]
    no_comma: Vec<u8>,
    #[layout]
    no_list: u8,
    #[layout(bound = "")]
    misplaced: u8,
    unsupported: std::fs::File,
}

#[derive(DeviceLayout)]
struct Lengths {
    #[layout(len)]
    bare: Vec<u8>,
    #[layout(len(n: f32))]
    no_integer: Vec<u8>,
    #[layout(len(m: i32, after = nothing))]
    no_neighbour: Vec<u8>,
    count: u32,
    #[layout(len(count: u32))]
    taken: Vec<u8>,
}

#[derive(DeviceLayout)]
enum Names {
    First {
        a: u8,
        #[layout(rename = "a")]
        b: u8,
    },
    #[layout(rename = "First")]
    Second,
    #[layout(skip)]
    Third,
}

// No error follows from those above.
#[derive(DeviceLayout)]
struct User(AllAtOnce, Lengths, Names);

fn main() {}
