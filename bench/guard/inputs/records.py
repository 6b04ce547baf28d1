"""Builds many small records, and takes them through JSON and back."""

import json

records = [
    {"id": index, "name": f"particle {index}", "position": [index / 3, index / 7, index / 11]}
    for index in range(20000)
]
for _ in range(15):
    records = json.loads(json.dumps(records))
    by_name = {str(record["name"]).upper(): record for record in records}
