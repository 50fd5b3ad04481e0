//! Random writes to the shop: by packets, by loads and by hand.

use fastrand::Rng;
use onecdc_core::ColumnType::Int32;

use super::{items, sales};
use crate::probe::{LOAD, PACKET, Shop, register};

pub(super) const TABLES: [&str; 3] = ["shop.sales", "shop.items", "shop.offers"];

const VIEWS: &str = "
    create table goals as select n as branch, n % 2 as goal from generate_series(0, 2) as n;
    create view live_sales as select * from shop.sales where not is_deleted_or_empty;
    create view named_sales as
        select s.c0 as id, s.c1 as item, s.c2 as branch, s.c3 as amount, i.c1 as name, random() as unread
        from live_sales s left join shop.items i on i.c0 = s.c1;
    create function sold_over(least_sum numeric, branch integer default null)
    returns table (item integer, total numeric) language sql stable begin atomic
        select c1, sum(c3) from live_sales where branch is null or c2 = branch
        group by 1 having sum(c3) > least_sum;
    end";

/// Gives every table rows, and creates the views over them.
pub(super) async fn fill(shop: &Shop, random: &mut Rng) {
    for table in 0..TABLES.len() {
        put(shop, random, table, true).await;
    }
    shop.db.execute(VIEWS).await;
}

pub(super) async fn any(shop: &Shop, random: &mut Rng) {
    let (table, is_load) = (random.usize(..TABLES.len()), random.u8(..8) == 0);
    if random.u8(..3) > 0 {
        return put(shop, random, table, is_load).await;
    }
    // One commit, which changes several tables.
    let mut edit = || {
        let (table, key, value) = (TABLES[random.usize(..3)], random.u8(..8), random.u8(..4));
        match random.u8(..4) {
            0 => format!("delete from {table} where c0 = {key};"),
            1 => format!(
                "insert into {table} (c0, c2, is_deleted_or_empty) values ({key}, {value}, false) on conflict do nothing;"
            ),
            _ => format!("update {table} set c2 = {value} where c0 % 8 = {key};"),
        }
    };
    shop.db.execute(&[edit(), edit(), edit()].concat()).await;
}

async fn put(shop: &Shop, random: &mut Rng, table: usize, is_load: bool) {
    let offers = register("offers", &[Int32, Int32, Int32]);
    let (object, keys) = [(sales(), 24), (items(), 8), (offers, 8)][table].clone();
    let (no, count) = if is_load { (LOAD, keys) } else { (PACKET, random.usize(1..4)) };
    let mut rows = Vec::new();
    for key in random.choose_multiple(0..keys, count) {
        let flag = if random.u8(..4) == 0 { "!" } else { "" };
        let decimals = ["", "", "", ".5", ".25", ".00001"][random.usize(..6)];
        let mut cell = |limit: u8, decimals: &str| match random.u8(..=limit) {
            value if value == limit => "-".to_owned(),
            value => format!("{value}{decimals}"),
        };
        let cells = match table {
            0 => vec![cell(9, ""), cell(3, ""), cell(6, decimals)],
            1 => vec![cell(3, ""), cell(9, "")],
            _ => vec![cell(9, ""), cell(6, "")],
        };
        rows.push(format!("{flag}{key}|{}", cells.join("|")));
    }
    shop.put(no, &object, &rows.iter().map(String::as_str).collect::<Vec<_>>()).await;
}
