"""GET /CLIENT?url=URL calls the URL with that retrying client. It holds no telemetry code."""

import boto3
import botocore.config
import botocore.exceptions
import urllib3
from flask import Flask, request
from werkzeug.serving import make_server

app = Flask(__name__)
pool = urllib3.PoolManager(
    maxsize=32, retries=urllib3.Retry(total=3, backoff_factor=0.02, status_forcelist=[502, 503])
)
tables = {}


@app.get("/urllib3")
def with_urllib3():
    try:
        return "", pool.request("GET", request.args["url"]).status
    except urllib3.exceptions.MaxRetryError:
        return "", 502


@app.get("/boto3")
def with_boto3():
    url = request.args["url"]
    if url not in tables:
        # The standard mode has a retry budget, and so makes no lasting storm.
        config = botocore.config.Config(retries={"mode": "legacy", "total_max_attempts": 4})
        session = boto3.Session("test", "test", region_name="us-east-1")
        tables[url] = session.client("dynamodb", endpoint_url=url, config=config)
    try:
        tables[url].get_item(TableName="stock", Key={"id": {"S": "1"}})
        return ""
    except botocore.exceptions.ClientError:
        return "", 502


server = make_server("127.0.0.1", 0, app, threaded=True)
print("listening", server.port, flush=True)
server.serve_forever()
