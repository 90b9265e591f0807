"""schemathesis: whatever the request, no 5xx, and every answer is as /openapi.json says."""

import os

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from tests.support.service import CALL, CALLED

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "5"))
CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


def test_no_request_makes_the_server_fail(served):
    schema = schemathesis.openapi.from_url(f"{served.url}/openapi.json")
    headers = {"Authorization": f"Bearer {served.token()}"}
    operations = [result.ok() for result in schema.get_all_operations()]
    statuses = set()
    for operation in operations:
        run = served.embedded.open(CALL | {"attempts": 20})
        run.claim(CALLED)
        modes = [GenerationMode.POSITIVE, GenerationMode.NEGATIVE]
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes])

        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(case=cases, real=st.sampled_from([run.id, run.id, run.id, None]))
        def fuzz(case, real):
            # With made-up ids alone, nearly every request would end at 404.
            if real and "run" in (case.path_parameters or {}):
                case.path_parameters["run"] = real
            for given_to in (case.query, case.body):
                if isinstance(given_to, dict) and "wait" in given_to:
                    given_to["wait"] = 0
            reply = case.call_and_validate(headers=headers, checks=CHECKS, timeout=100)
            statuses.add(reply.status_code)

        fuzz()
    assert len(operations) > 20
    assert statuses >= {200, 400, 404, 422}
