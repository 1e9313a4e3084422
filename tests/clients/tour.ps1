# Drives a server with Invoke-RestMethod, which labels its bodies as forms.
$ErrorActionPreference = 'Stop'
$factory = "$env:HEADRACE_URL/subscriptions/s/resourceGroups/g/providers/Microsoft.DataFactory/factories/powershell"

function Send($Method, $Path, $Body, $Query = '') {
    $request = @{
        Method  = $Method
        Uri     = "$factory$($Path)?api-version=2018-06-01$Query"
        Headers = @{ Authorization = "Bearer $env:TOKEN" }
    }
    if ($Body) { $request.Body = ConvertTo-Json $Body -Depth 20 }
    Invoke-RestMethod @request
}

function Assert-Equal($Found, $Expected) {
    if ("$Found" -cne "$Expected") { throw "Expected '$Expected', but found '$Found'" }
}

function Wait-Until($Check) {
    $deadline = (Get-Date).AddSeconds(120)
    while (-not (& $Check)) {
        if ((Get-Date) -gt $deadline) { throw "Gave up waiting for $Check" }
        Start-Sleep -Milliseconds 50
    }
}

function Wait-Run($RunId, $Status) { Wait-Until { (Send Get "/pipelineruns/$RunId").status -eq $Status } }

function Find-Runs($Path, $Status) {
    (Send Post $Path @{
        lastUpdatedAfter  = [datetime]::UtcNow.AddDays(-1)
        lastUpdatedBefore = (Get-Date).AddDays(1)
        filters           = @(@{ operand = 'Status'; operator = 'Equals'; values = @($Status) })
    }).value
}

$null = Send Put '' @{ location = 'westeurope' }
$seconds = @{ type = 'Expression'; value = '@pipeline().parameters.seconds' }
$saved = Send Put '/pipelines/main' @{ properties = @{
    description = 'Größe'
    activities  = @(@{ name = 'Pause'; type = 'Wait'; typeProperties = @{ waitTimeInSeconds = $seconds } })
    parameters  = @{ seconds = @{ type = 'Int'; defaultValue = 0 } }
} }
Assert-Equal $saved.properties.description 'Größe'

$first = (Send Post '/pipelines/main/createRun').runId
Wait-Run $first Succeeded
Assert-Equal (Find-Runs "/pipelineruns/$first/queryActivityruns" Succeeded).activityName Pause

$slow = (Send Post '/pipelines/main/createRun' @{ seconds = 3600 }).runId
$null = Send Post "/pipelineruns/$slow/cancel"
Wait-Run $slow Cancelled
Assert-Equal (Find-Runs '/queryPipelineRuns' Cancelled).runId $slow

$again = (Send Post '/pipelines/main/createRun' -Query "&referencePipelineRunId=$first&isRecovery=$true").runId
Wait-Run $again Succeeded
Assert-Equal (Send Get "/pipelineruns/$again").runGroupId $first

$link = @{ pipelineReference = @{ type = 'PipelineReference'; referenceName = 'main' } }
$hourly = @{ frequency = 'Hour'; interval = 1; startTime = [datetime]::UtcNow.AddMinutes(-70) }
$triggers = @{
    hourly  = @{ type = 'ScheduleTrigger'; pipelines = @($link); typeProperties = @{ recurrence = $hourly } }
    windows = @{ type = 'TumblingWindowTrigger'; pipeline = $link; typeProperties = $hourly + @{ maxConcurrency = 1 } }
}
foreach ($name in $triggers.Keys) {
    $null = Send Put "/triggers/$name" @{ properties = $triggers[$name] }
    $null = Send Post "/triggers/$name/start"
    Assert-Equal (Send Get "/triggers/$name").properties.runtimeState Started
}
Wait-Until { Find-Runs '/queryTriggerRuns' Succeeded }
$code = try { Send Delete '/triggers/hourly' } catch { ($_.ErrorDetails.Message | ConvertFrom-Json).error.code }
Assert-Equal $code TriggerEnabledCannotUpdate
$null = Send Post '/triggers/hourly/stop'
$null = Send Delete ''
'done'
