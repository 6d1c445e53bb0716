use cunest::Error;
use cunest_standin::{Config, StandIn};

#[test]
fn a_card_is_opened_by_number_or_is_an_error() {
    let Some(standin) = StandIn::new(Config::default()) else { return };
    let ordinal = standin.context().ordinal();
    assert_eq!(cunest::open_gpu(ordinal).unwrap().cu_ctx(), standin.context().cu_ctx());
    for missing in [1 << 20, (1 << 32) + ordinal] {
        assert!(matches!(cunest::open_gpu(missing), Err(Error::NoGpu { .. })));
    }
}
