//! Serves a trading base with history until standard input closes. Changes trickle in until the
//! first line of input.

use std::io::{self, Read};

use onecdc_sim::{Base, NODE_KEY, PLAN, Server, Workload};

fn main() -> io::Result<()> {
    let base = Base::every_class();
    let mut workload = Workload::new(&base, 1);
    workload.history(1000);
    let running = workload.spawn(5);

    let server = Server::start()?;
    println!("export ONECDC_ODATA_URL={}", server.host("trade", &base));
    println!("export ONECDC_EXCHANGE_NAME={PLAN}");
    println!("export ONECDC_QUEUE_GUID={NODE_KEY}");
    io::stdin().read_line(&mut String::new())?;
    drop(running);
    io::stdin().read_to_end(&mut Vec::new()).map(drop)
}
