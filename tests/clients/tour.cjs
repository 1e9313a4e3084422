// Drives a server with @azure/arm-datafactory.
const assert = require("node:assert/strict");
const { setTimeout: pause } = require("node:timers/promises");
const { DataFactoryManagementClient } = require("@azure/arm-datafactory");

const { HEADRACE_URL: url, TOKEN: token } = process.env;
const credential = { getToken: async () => ({ token, expiresOnTimestamp: Date.now() + 36e5 }) };
const adf = new DataFactoryManagementClient(credential, "subscription", {
  endpoint: url,
  $host: url,
  allowInsecureConnection: true,
});
adf.pipeline.removePolicy({ name: "bearerTokenAuthenticationPolicy" });
adf.pipeline.addPolicy({
  name: "token",
  sendRequest(request, next) {
    request.headers.set("Authorization", `Bearer ${token}`);
    return next(request);
  },
});

const here = ["group", "javascript"];
const hours = (count) => new Date(Date.now() + count * 36e5);
const where = (operand, value) => ({
  lastUpdatedAfter: hours(-24),
  lastUpdatedBefore: hours(24),
  filters: [{ operand, operator: "Equals", values: [value] }],
});

async function until(check) {
  for (const deadline = Date.now() + 120e3; Date.now() < deadline; await pause(50)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error("gave up waiting");
}

const reaches = (runId, status) =>
  until(async () => {
    const run = await adf.pipelineRuns.get(...here, runId);
    return run.status === status && run;
  });

async function tour() {
  await adf.factories.createOrUpdate(...here, { location: "westeurope" });
  const waitTimeInSeconds = { type: "Expression", value: "@pipeline().parameters.seconds" };
  const pipeline = {
    activities: [{ name: "Pause", type: "Wait", waitTimeInSeconds }],
    parameters: { seconds: { type: "Int", defaultValue: 0 } },
  };
  const { etag } = await adf.pipelines.createOrUpdate(...here, "main", pipeline);
  await adf.pipelines.createOrUpdate(...here, "main", pipeline, { ifMatch: etag });
  await assert.rejects(adf.pipelines.get(...here, "absent"), { statusCode: 404, code: "NotFound" });

  const { runId } = await adf.pipelines.createRun(...here, "main");
  assert.ok((await reaches(runId, "Succeeded")).runEnd instanceof Date);
  const activities = await adf.activityRuns.queryByPipelineRun(...here, runId, where("ActivityType", "Wait"));
  assert.deepEqual(activities.value.map((run) => run.activityName), ["Pause"]);

  const slow = await adf.pipelines.createRun(...here, "main", { parameters: { seconds: 3600 } });
  await adf.pipelineRuns.cancel(...here, slow.runId);
  await reaches(slow.runId, "Cancelled");
  const cancelled = await adf.pipelineRuns.queryByFactory(...here, where("Status", "Cancelled"));
  assert.deepEqual(cancelled.value.map((run) => run.runId), [slow.runId]);

  const again = await adf.pipelines.createRun(...here, "main", { referencePipelineRunId: runId, isRecovery: true });
  assert.equal((await reaches(again.runId, "Succeeded")).runGroupId, runId);

  const link = { pipelineReference: { type: "PipelineReference", referenceName: "main" } };
  const triggers = {
    daily: {
      type: "ScheduleTrigger",
      recurrence: { frequency: "Day", interval: 1, startTime: hours(24), timeZone: "UTC" },
      pipelines: [link],
    },
    windows: {
      type: "TumblingWindowTrigger",
      frequency: "Hour",
      interval: 1,
      startTime: hours(-1.25),
      maxConcurrency: 1,
      pipeline: link,
    },
  };
  for (const [name, properties] of Object.entries(triggers)) {
    await adf.triggers.createOrUpdate(...here, name, { properties });
    await adf.triggers.beginStartAndWait(...here, name);
    assert.equal((await adf.triggers.get(...here, name)).properties.runtimeState, "Started");
  }
  const window = await until(async () => (await adf.triggerRuns.queryByFactory(...here, where("Status", "Succeeded"))).value[0]);
  await reaches(window.triggeredPipelines.main, "Succeeded");
  await adf.triggerRuns.rerun(...here, "windows", window.triggerRunId);
  await adf.triggers.beginStopAndWait(...here, "daily");

  for (let count = 0; count < 100; count++) await adf.pipelines.createOrUpdate(...here, `p${count}`, pipeline);
  const names = new Set();
  for await (const each of adf.pipelines.listByFactory(...here)) names.add(each.name);
  assert.equal(names.size, 101);

  await adf.factories.delete(...here);
  console.log("done");
}

tour();
