//! Serves a trading base with history and a trickle of changes until standard input closes.

use std::io::{self, Read};

use onecdc_sim::{Base, NODE_KEY, PLAN, Server, Workload};

fn main() -> io::Result<()> {
    let base = Base::every_class();
    let mut workload = Workload::new(&base, 1);
    workload.history(1000);
    let _running = workload.spawn(5);

    let server = Server::start()?;
    println!("export ONECDC_ODATA_URL={}", server.host("trade", &base));
    println!("export ONECDC_EXCHANGE_NAME={PLAN}");
    println!("export ONECDC_QUEUE_GUID={NODE_KEY}");
    io::stdin().read_to_end(&mut Vec::new()).map(drop)
}
