//! The network path to a host, as a configuration describes it.
//!
//! `clouds` translates each provider's resources, which it finds through `read`, into the cloud-neutral model of
//! `machine` and `filter`. `rules` judges that model, and never names a cloud.

mod clouds;
mod doubt;
mod filter;
mod fix;
mod machine;
mod ports;
mod range;
mod read;
mod rules;
mod survey;

pub use read::Progress;
pub use survey::{Judgement, Survey, Vantage};
