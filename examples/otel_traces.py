"""Ships an agent's spans with the OpenTelemetry SDK.

Start a daemon as in http_api.py, then:
pip install opentelemetry-sdk opentelemetry-exporter-otlp-proto-http
python examples/otel_traces.py && sleeptime learn && sleeptime list
"""

import json
import os

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import StatusCode

exporter = OTLPSpanExporter(
    f"{os.environ['SLEEPTIME_URL']}/v1/traces",
    headers={"Authorization": f"Bearer {os.environ['SLEEPTIME_TOKEN']}"},
)
provider = TracerProvider(resource=Resource({"service.name": "example-desk"}))  # the project
provider.add_span_processor(BatchSpanProcessor(exporter))
tracer = provider.get_tracer("example")


def refund(arguments, error=""):
    with tracer.start_as_current_span("execute_tool refund") as span:
        span.set_attribute("gen_ai.operation.name", "execute_tool")
        span.set_attribute("gen_ai.tool.name", "refund")
        span.set_attribute("gen_ai.tool.call.arguments", json.dumps(arguments))
        span.set_attribute("gen_ai.tool.call.result", error or "Refunded.")
        if error:
            span.set_status(StatusCode.ERROR, error)


for order in (17, 23):
    with tracer.start_as_current_span("invoke_agent desk"):
        refund({"order": order, "amount": 9.5}, "Error: amount must be an integer number of cents")
        refund({"order": order, "amount": 950})
provider.shutdown()
