-- plain: incremental
-- key: id
select c0 as id, c3 * 2 as twice, json_build_object('item', c1) as about
from shop.sales where not is_deleted_or_empty and c3 > 1 order by c3;

-- inner_join: incremental
-- key: id
select s.c0 as id, i.c1 as name
from shop.sales s join shop.items i on i.c0 = s.c1 and not i.is_deleted_or_empty
where not s.is_deleted_or_empty;

-- comma_join: incremental
-- key: id, offer
select s.c0 as id, o.c0 as offer, s.c3 - o.c2 as margin
from shop.sales s, shop.offers o
where o.c1 = s.c1 and (o.c2 < s.c3 or o.c2 is null) and not o.is_deleted_or_empty;

-- left_join: incremental
-- key: id, offer
select s.c0 as id, o.c0 as offer, o.c2 as price
from shop.sales s left join shop.offers o on o.c1 = s.c1 and not o.is_deleted_or_empty
where not s.is_deleted_or_empty;

-- anti_join: incremental
-- key: id
select i.c0 as id, i.c1 as name
from shop.items i left join shop.offers o on o.c1 = i.c0 and not o.is_deleted_or_empty
where o.c0 is null;

-- not_exists: incremental
-- key: branch
select s.c2 as branch, count(*)
from shop.sales s
where s.c3 > 0
    and not exists (select 1 from shop.offers o where o.c1 = s.c1 and o.c2 > 1)
group by s.c2;

-- self_join: incremental
-- key: id
select child.c0 as id, parent.c1 as parent, grand.c1 as grandparent
from shop.items child
left join shop.items parent on parent.c0 = child.c2 and not parent.is_deleted_or_empty
left join shop.items grand on grand.c0 = parent.c2;

-- inner_after_left: incremental
-- key: id, fallback
select s.c0 as id, i.c0 as fallback, count(*)
from shop.sales s
left join shop.offers o on o.c1 = s.c1 and not o.is_deleted_or_empty
join shop.items i on i.c0 = coalesce(o.c2 + 20, s.c2)
group by 1, 2;

-- using_join: incremental
-- key: c1
select c1, count(o.c0) as offers, min(s.c3)
from shop.sales s left join shop.offers o using (c1)
group by c1;

-- by_joined_name: incremental
-- key: name, branch
select i.c1 as name, s.c2 as branch, sum(s.c3) as total, count(distinct s.c1) as items,
    array_agg(s.c0 order by s.c0) filter (where s.c3 > 2) as large,
    percentile_cont(0.5) within group (order by s.c3) as median
from shop.sales s left join shop.items i on i.c0 = s.c1 and not i.is_deleted_or_empty
where not s.is_deleted_or_empty
group by 1, 2;

-- by_primary_key: incremental
-- key: id
select i.c0 as id, i.c1 as name, coalesce(sum(s.c3), 0) as total
from shop.items i left join shop.sales s on s.c1 = i.c0 and not s.is_deleted_or_empty
group by i.c0;

-- with_having: incremental
-- key: item
select c1 as item, max(c3) from shop.sales where not is_deleted_or_empty
group by c1 having count(*) > 1 and sum(c3) > 4;

-- with_distinct: incremental
-- key: ratio
select distinct 12 / (o.c2 - 2) as ratio
from shop.items i left join shop.offers o on o.c1 = i.c0 where o.c2 <> 2;

-- chained: incremental
-- key: name
select t.name, sum(t.total) as total, count(a.id) as unoffered
from marts.by_joined_name t left join marts.anti_join a on a.name = t.name
group by 1;

-- ranked: whole
-- key: id
select c0 as id, rank() over (order by c3) from shop.sales where not is_deleted_or_empty;

-- after_whole: incremental
-- key: rank
select rank, count(*) from marts.ranked group by 1;

-- with_subquery: incremental
-- key: id
select c0 as id from shop.sales where c3 > (select avg(c2) from shop.offers);

-- full_join: incremental
-- key: item, offer
select i.c0 as item, o.c0 as offer from shop.items i full join shop.offers o on o.c1 = i.c0;

-- figures: incremental
-- key: branch
select c2 as branch, sum(c3), avg(c3), avg(c1) as mean_item, sum(c1) / 2 as halved, min(c3), max(c1),
    count(c3) filter (where c1 > 3), sum(c3 / 7) / nullif(count(*) filter (where c3 > 1), 0) as ratio
from shop.sales where not is_deleted_or_empty group by 1;

-- over_all: incremental
-- key: one
select 1 as one, count(*), sum(c3), max(c3) from shop.sales where not is_deleted_or_empty and c1 < 2;

-- floats: incremental
-- key: branch
select c2 as branch, round(sum(c3::float8)::numeric, 6) from shop.sales group by 1;

-- united: incremental
-- key: kind, id
select 'sale' as kind, c0 as id, c3 / 2 as half from shop.sales where not is_deleted_or_empty
union all select 'offer', c0, c2 from shop.offers;

-- set_operations: incremental
-- key: item
(select c1 as item from shop.sales where c3 > 2 union select c2 from shop.items)
except (select c1 from shop.offers where c2 > 1 intersect select c0 from shop.items);

-- with_queries: incremental
-- key: item, other
with sold as (select c1 as item, sum(c3) as total from shop.sales group by 1),
    large (item, total) as (select * from sold where total > 3)
select large.item, sold.item as other, large.total - sold.total as lead
from large join sold on sold.item = large.item + 1;

-- membership: incremental
-- key: id
select c0 as id, c1 in (select c1 from shop.offers where c2 > 2) as is_offered,
    c2 not in (select o.c2 from shop.offers o where o.c1 = s.c1) as is_odd
from shop.sales s
where (c2, c2) in (select c0, c0 from shop.items) and (exists (select from shop.offers where c1 = s.c1) is false
    or c3 > 3);

-- latest: incremental
-- key: item
select distinct on (c1) c1 as item, c0 as id, c3 from shop.sales where not is_deleted_or_empty
order by c1, c3 desc nulls last, c0;

-- running: incremental
-- key: item, branch
select c1 as item, c2 as branch, sum(sum(c3)) over w as so_far, rank() over (partition by c1 order by count(*))
from shop.sales group by 1, 2 window w as (partition by c1 order by c2);

-- looked_up: incremental
-- key: id
select c0 as id, (select i.c1 from shop.items i where i.c0 = s.c1 and not i.is_deleted_or_empty) as name
from shop.sales s;

-- through_views: incremental
-- key: name
select name, sum(amount) from named_sales join sold_over(2) using (item) group by 1;

-- top: whole
-- key: item
select c1 as item, sum(c3) from shop.sales group by 1 order by 2 desc nulls last, 1 limit 3;

-- rolled_up: whole
-- key: level, branch
select grouping(branch) as level, branch, sum(total)
from (select c1, c2 as branch, sum(c3) as total from shop.sales group by 1, 2) t group by rollup (branch);

-- hidden_view: incremental
-- key: id
with live_sales as (select c0, c3 + 1 as c3 from public.live_sales) select c0 as id, c3 from live_sales;

-- totals_of_each: incremental
-- key: id
select c0 as id, (select count(*) + coalesce(sum(s.c3), 0) from shop.sales s where s.c1 = i.c0 and c2 > 0) as total,
    (select count(distinct c2) from shop.offers where c1 + 1 = i.c2) as prices
from shop.items i;

-- last_of_each: incremental
-- key: id
select c0 as id from shop.sales s where c2 = (select max(c2) from shop.sales t where t.c1 = s.c1);

-- with_a_plan: whole
-- key: goal
select goal, sum(c3) from shop.sales join goals on branch = c2 group by 1;

-- hidden_table: incremental
-- key: id
with sales as (select c0, c3 * 2 as c3 from live_sales), again as (select * from live_sales)
select c0 as id, sales.c3 - again.c3 as gain from sales join again using (c0);

-- lateral_call: whole
-- key: id, item
select c0 as id, item from shop.sales as live_sales, sold_over(live_sales.c3);

-- sorted_series: whole
-- key: item, n
select distinct on (c1) c1 as item, generate_series(1, c2) as n from shop.sales order by c1, c2;

-- hidden_aggregate: whole
-- key: one
select one, count(*) + (select count(*) from shop.offers where c2 > 2) as rows
from (select 1 as one, (select max(s.c1)) from shop.sales s) t group by 1;
