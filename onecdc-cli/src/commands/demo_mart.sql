-- key: month, item
select date_trunc('month', Период) as month, Номенклатура_Имя as item, sum(Сумма) as total
from demo_РегистрНакопления.Продажи
where Активность
group by 1, 2
