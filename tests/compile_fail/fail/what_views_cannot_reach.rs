use cunest::view::{View, ViewMut};

mod account {
    #[derive(cunest::DeviceLayout)]
    pub struct Account {
        pub id: u32,
        secret: u64,
        #[layout(len(n: i32))]
        pub entries: Vec<f32>,
    }
}
use account::Account;

fn a_private_field(account: View<'_, Account>) -> (u32, u64) {
    (account.id, account.secret)
}

fn a_private_field_to_change(account: ViewMut<'_, Account>) {
    *account.secret = 0;
}

fn a_length(account: ViewMut<'_, Account>) {
    *account.n = 1000;
}

fn a_descriptor(mut account: ViewMut<'_, Account>) {
    account.entries = account.entries.as_view();
}

fn main() {}
