-- key: month, item
select date_trunc('month', s."Period") as month, n."Description" as item, sum(s."Summa") as total
from onecdc_demo."AccumulationRegister_Prodazhi" s
left join onecdc_demo."Catalog_Nomenklatura" n on n."Ref_Key" = s."Nomenklatura_Key"
where not s.is_deleted_or_empty
group by 1, 2
