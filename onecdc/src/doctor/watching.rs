//! What watching will cost the base.

use std::time::Duration;

use onecdc_core::Metadata;
use onecdc_odata::Client;
use onecdc_runtime::{Estimate, Settings};

use super::checks::{Checks, Verdict};

const LONG_DELAY: Duration = Duration::from_secs(1800);

pub(super) async fn examine(
    checks: &mut Checks,
    settings: &Settings,
    client: &Client,
    metadata: &Metadata,
) {
    let objects = metadata.objects().iter().filter(|it| settings.watches(&it.name)).count();
    if objects == 0 {
        return;
    }
    let Estimate { poll, sweep, delay, uncounted, .. } =
        match settings.estimate_watching(client, metadata).await {
            Ok(estimate) => estimate,
            Err(error) => return checks.add_problem("watch", Verdict::Failed, &error),
        };
    let [poll_seconds, sweep_seconds] = [poll, sweep].map(|time| time.as_secs_f64());
    let cost = format!(
        "{objects} objects are watched. A poll keeps 1C busy for about {poll_seconds:.1} s, and a \
         sweep for about {sweep_seconds:.1} s. A recent change shows within about {} min",
        delay.as_secs().div_ceil(60).max(1)
    );
    if delay > LONG_DELAY {
        checks.warn(
            "watch",
            cost,
            "Watch fewer objects, shorten `recent`, or use an exchange plan",
        );
    } else {
        checks.pass("watch", cost);
    }
    if let Some(first) = uncounted.first() {
        let problem = format!("1C does not count {} objects, such as {first}", uncounted.len());
        checks.warn(
            "watch",
            problem,
            "The estimate leaves their rows out, so the real cost is higher",
        );
    }
}
