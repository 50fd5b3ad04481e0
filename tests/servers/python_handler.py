"""A handler of the Python onecdc, which copies tables into the schema `copy`.

Arguments: the database's URL, the replica's schema, the handler's name, `loads` or `no-loads`, and
the tables.
"""

import sys

from onecdc import Handler, HandlerContext, HandlerLoop
from sqlalchemy import create_engine, inspect, text


class Copy(Handler):
    def handle(self, context: HandlerContext) -> None:
        known = inspect(context.engine)
        window = {"after": context.last_run_at, "until": context.boundary}
        changed = "merged_on > :after and merged_on <= :until"
        with context.engine.begin() as connection:
            for table in self.ON:
                if not known.has_table(table, context.schema):
                    continue
                source, copy = f'{context.schema}."{table}"', f'copy."{table}"'
                columns = known.get_pk_constraint(table, context.schema)["constrained_columns"]
                key = ", ".join(f'"{column}"' for column in columns)
                for statement in (
                    f"create table if not exists {copy} (like {source})",
                    f"create temp table taken as select * from {source} where {changed}",
                    f"delete from {copy} where ({key}) in (select {key} from taken)",
                    f"insert into {copy} table taken",
                    "drop table taken",
                ):
                    connection.execute(text(statement), window)


def main() -> None:
    url, schema, name, loads, *tables = sys.argv[1:]
    handler = Copy(name)
    handler.ON, handler.ON_FULL_LOAD = tables, loads == "loads"
    engine = create_engine(url.replace("postgres://", "postgresql+psycopg2://"))
    HandlerLoop(engine, schema, handler).run_forever(poll_interval=0.05)


if __name__ == "__main__":
    main()
