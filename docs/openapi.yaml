openapi: 3.1.0
info:
  title: heddle
  version: "1"
  description: |
    The API of the CLI, the dashboard and users' scripts. api.md beside this file gives the limits,
    and says more of each field. Later releases may add fields, routes and members of an enum.

    The same routes are served without a token on the socket `heddle.sock` in the state folder.
    With Kerberos, `Authorization: Negotiate` may take the place of a token.
    A change is answered only once it is durable. In a request, a key that is null counts as absent.
  license: {name: Apache License 2.0, identifier: Apache-2.0}
servers:
  - url: http://127.0.0.1:8088/api/v1
    description: The daemon's own machine
  - url: https://{manager}:8090/api/v1
    description: A manager, from anywhere
    variables:
      manager: {default: localhost}
security:
  - token: []

paths:
  /health:
    get:
      operationId: getHealth
      summary: Whether changes can be stored
      security: []
      parameters:
        - {name: probe, in: query, description: "`live` asks only whether it answers", schema: {type: string, enum: [ready, live, leader]}}
      responses:
        "200":
          description: They can
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        "503":
          description: They cannot, or no manager leads
          content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Health"}, {$ref: "#/components/schemas/Refusal"}]}}}
        4XX: {$ref: "#/components/responses/Refused"}
  /status:
    get:
      operationId: getStatus
      summary: The daemon's role, addresses and health
      responses:
        "200":
          description: The status
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Refused"}
  /caller:
    get:
      operationId: getCaller
      summary: Who you are
      responses:
        "200":
          description: The caller
          content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}
        default: {$ref: "#/components/responses/Refused"}
  /reload:
    post:
      operationId: reload
      summary: Read the config again, and apply all of it or none. For an administrator
      responses:
        "200":
          description: The file that was read
          content: {application/json: {schema: {$ref: "#/components/schemas/Reloaded"}}}
        default: {$ref: "#/components/responses/Refused"}

  /jobs:
    get:
      operationId: listJobs
      summary: The jobs that you may see, in order of id
      parameters:
        - {name: all, in: query, description: "Finished ones too, as with `state` or `since`", schema: {type: boolean}}
        - {$ref: "#/components/parameters/OfUser"}
        - {$ref: "#/components/parameters/InQueue"}
        - {$ref: "#/components/parameters/InState"}
        - {$ref: "#/components/parameters/Named"}
        - {$ref: "#/components/parameters/OnNode"}
        - {$ref: "#/components/parameters/SubmittedSince"}
        - {name: after, in: query, description: The last page's `next`, schema: {type: integer, minimum: 0}}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200":
          description: A page
          content: {application/json: {schema: {$ref: "#/components/schemas/JobPage"}}}
        default: {$ref: "#/components/responses/Refused"}
    post:
      operationId: submitJob
      summary: Submit a job. It inherits nothing from the caller
      parameters:
        - {name: attached, in: query, description: Its tasks wait for the caller to read their output, schema: {type: boolean}}
        - {name: input, in: query, description: The caller is attached and sends its one task's input, schema: {type: boolean}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/JobFile"}}}
      responses:
        "201":
          description: It is durable
          content: {application/json: {schema: {$ref: "#/components/schemas/Admitted"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/brief:
    get:
      operationId: listJobsBriefly
      summary: The same list with only the columns of `heddle jobs`, which is several times as quick
      parameters:
        - {name: all, in: query, description: "Finished ones too, as with `state` or `since`", schema: {type: boolean}}
        - {$ref: "#/components/parameters/OfUser"}
        - {$ref: "#/components/parameters/InQueue"}
        - {$ref: "#/components/parameters/InState"}
        - {$ref: "#/components/parameters/Named"}
        - {$ref: "#/components/parameters/OnNode"}
        - {$ref: "#/components/parameters/SubmittedSince"}
        - {name: after, in: query, description: The last page's `next`, schema: {type: integer, minimum: 0}}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200":
          description: A page
          content: {application/json: {schema: {$ref: "#/components/schemas/BriefJobPage"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/cancel:
    post:
      operationId: cancelMatchingJobs
      summary: Stop the newest 1000 unfinished jobs that match. It needs a filter, and refuses an empty one
      parameters:
        - {$ref: "#/components/parameters/OfUser"}
        - {$ref: "#/components/parameters/InQueue"}
        - {$ref: "#/components/parameters/InState"}
        - {$ref: "#/components/parameters/Named"}
        - {$ref: "#/components/parameters/OnNode"}
        - {$ref: "#/components/parameters/SubmittedSince"}
        - {name: before, in: query, description: The last answer's `next`, schema: {type: integer, minimum: 1}}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Cancellation"}}}
      responses:
        "200":
          description: The jobs, which may still be `cancelling`
          content: {application/json: {schema: {$ref: "#/components/schemas/CancelledJobs"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/lookup:
    get:
      operationId: lookUpYarnId
      summary: The job, and perhaps the task, that an id of YARN's stands for
      parameters:
        - {name: id, in: query, required: true, description: "Of an application, an attempt or a container", schema: {type: string}}
      responses:
        "200":
          description: Found
          content: {application/json: {schema: {$ref: "#/components/schemas/YarnLookup"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/search:
    get:
      operationId: searchJobs
      summary: The jobs that match, finished ones included, newest first
      parameters:
        - {name: q, in: query, description: "An id, or part of a name, a user or an application id", schema: {type: string}}
        - {$ref: "#/components/parameters/OfUser"}
        - {$ref: "#/components/parameters/InQueue"}
        - {$ref: "#/components/parameters/InState"}
        - {$ref: "#/components/parameters/Named"}
        - {$ref: "#/components/parameters/OnNode"}
        - {$ref: "#/components/parameters/SubmittedSince"}
        - {name: offset, in: query, schema: {type: integer, minimum: 0}}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200":
          description: A page
          content: {application/json: {schema: {$ref: "#/components/schemas/Matches"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/{id}:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: getJob
      summary: One job
      parameters:
        - {name: wait, in: query, description: Answer when it has ended, schema: {type: boolean}}
      responses:
        "200":
          description: The job
          content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
        default: {$ref: "#/components/responses/Refused"}
    patch:
      operationId: changeJob
      summary: Change a pending or running job
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/JobChange"}}}
      responses:
        "200":
          description: All three settings as they now are
          content: {application/json: {schema: {$ref: "#/components/schemas/Changed"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/Job"}]
    post:
      operationId: cancelJob
      summary: Stop a job
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Cancellation"}}}
      responses:
        "200":
          description: The job, which may still be `cancelling`
          content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/{id}/why:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: getWhy
      summary: Why its tasks wait, and when they may start
      responses:
        "200":
          description: The reason
          content: {application/json: {schema: {$ref: "#/components/schemas/Why"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/{id}/summary:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: getSummary
      summary: Its failures by cause and, once it has ended, what it used
      responses:
        "200":
          description: The summary
          content: {application/json: {schema: {$ref: "#/components/schemas/JobSummary"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/{id}/samples:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: getSamples
      summary: What its running tasks used and asked for, over time
      responses:
        "200":
          description: The samples, oldest first
          content: {application/json: {schema: {$ref: "#/components/schemas/SampleList"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/{id}/tasks:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: listTasks
      summary: Its tasks, group after group
      parameters:
        - {name: offset, in: query, schema: {type: integer, minimum: 0, maximum: 1000000000000}}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200":
          description: A page
          content: {application/json: {schema: {$ref: "#/components/schemas/TaskPage"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/{id}/logs:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: getLogs
      summary: Its output. Ask again with the page's `cursor` until it is `done`
      parameters:
        - {name: cursor, in: query, schema: {type: string}}
        - {name: follow, in: query, description: Answer when there is news, schema: {type: boolean}}
        - {name: attached, in: query, description: The caller is the job's attached client, schema: {type: boolean}}
        - {name: group, in: query, description: Its position in the job, schema: {type: integer, minimum: 0, maximum: 1000000}}
        - {name: index, in: query, schema: {type: integer, minimum: 0, maximum: 1000000000000}}
        - {name: attempt, in: query, description: Only each task's attempt of this number, schema: {type: integer, minimum: 1, maximum: 1000000000000}}
        - {name: file, in: query, description: Read this log file in place of both streams, schema: {type: string}}
        - {name: tail, in: query, description: Begin so many lines before each log's end, schema: {type: integer, minimum: 0, maximum: 1000000000}}
      responses:
        "200":
          description: A page
          content: {application/json: {schema: {$ref: "#/components/schemas/LogPage"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/{id}/logs/files:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: listLogFiles
      summary: Its attempts' log files
      parameters:
        - {name: after, in: query, description: The last page's `next`, schema: {type: integer, minimum: 0, maximum: 1000000000000}}
        - {name: group, in: query, description: Its position in the job, schema: {type: integer, minimum: 0, maximum: 1000000}}
        - {name: index, in: query, schema: {type: integer, minimum: 0, maximum: 1000000000000}}
        - {name: attempt, in: query, schema: {type: integer, minimum: 1, maximum: 1000000000000}}
      responses:
        "200":
          description: A page
          content: {application/json: {schema: {$ref: "#/components/schemas/LogFilePage"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/{id}/attachment:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: stayAttached
      summary: Count as the job's attached client until it ends
      responses:
        "200":
          description: It has ended
          content: {application/json: {schema: {type: object, required: [done], properties: {done: {type: boolean}}}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/{id}/input:
    parameters: [{$ref: "#/components/parameters/Job"}]
    post:
      operationId: sendInput
      summary: Send a piece of the task's standard input
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/InputPiece"}}}
      responses:
        "200":
          description: The task has read it, or some seconds have passed
          content: {application/json: {schema: {$ref: "#/components/schemas/InputAnswer"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/{id}/attempts/{serial}/checkpointed:
    parameters: [{$ref: "#/components/parameters/Job"}, {$ref: "#/components/parameters/Serial"}]
    post:
      operationId: noteCheckpoint
      summary: Say that a running attempt has saved its work
      responses:
        "200":
          description: Noted
          content: {application/json: {schema: {$ref: "#/components/schemas/Noted"}}}
        default: {$ref: "#/components/responses/Refused"}
  /jobs/{id}/attempts/{serial}/cost:
    parameters: [{$ref: "#/components/parameters/Job"}, {$ref: "#/components/parameters/Serial"}]
    post:
      operationId: setPreemptCost
      summary: Say how dear a running attempt's work is
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Cost"}}}
      responses:
        "200":
          description: Noted
          content: {application/json: {schema: {$ref: "#/components/schemas/Noted"}}}
        default: {$ref: "#/components/responses/Refused"}

  /overview:
    get:
      operationId: getOverview
      summary: The cluster's use over time, and why jobs wait
      parameters:
        - {$ref: "#/components/parameters/Span"}
      responses:
        "200":
          description: The series and the reasons
          content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}
        default: {$ref: "#/components/responses/Refused"}
  /queues:
    get:
      operationId: listQueues
      summary: Each queue, followed by those beneath it
      responses:
        "200":
          description: The queues
          content: {application/json: {schema: {$ref: "#/components/schemas/QueueList"}}}
        default: {$ref: "#/components/responses/Refused"}
  /nodes:
    get:
      operationId: listNodes
      summary: The nodes
      responses:
        "200":
          description: The nodes
          content: {application/json: {schema: {$ref: "#/components/schemas/NodeList"}}}
        default: {$ref: "#/components/responses/Refused"}
  /nodes/tasks:
    get:
      operationId: listNodeTasks
      summary: What runs on a node, as far as you may see
      parameters:
        - {name: node, in: query, required: true, schema: {type: string, minLength: 1}, example: n1}
      responses:
        "200":
          description: The node and its tasks
          content: {application/json: {schema: {$ref: "#/components/schemas/NodeTasks"}}}
        default: {$ref: "#/components/responses/Refused"}
  /nodes/drain:
    post:
      operationId: drainNode
      summary: Give a node no new tasks. For an administrator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Drain"}}}
      responses:
        "200":
          description: The node
          content: {application/json: {schema: {$ref: "#/components/schemas/ChangedNode"}}}
        default: {$ref: "#/components/responses/Refused"}
  /nodes/resume:
    post:
      operationId: resumeNode
      summary: End a drain. For an administrator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NamedNode"}}}
      responses:
        "200":
          description: The node
          content: {application/json: {schema: {$ref: "#/components/schemas/ChangedNode"}}}
        default: {$ref: "#/components/responses/Refused"}
  /nodes/remove:
    post:
      operationId: removeNode
      summary: Forget a node, and void its certificate and its join token. For an administrator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Removal"}}}
      responses:
        "200":
          description: Null, in place of the node
          content: {application/json: {schema: {$ref: "#/components/schemas/ChangedNode"}}}
        default: {$ref: "#/components/responses/Refused"}

  /budget:
    get:
      operationId: getBudget
      summary: The market's accounts and its price
      parameters:
        - {name: queue, in: query, description: This member alone, schema: {type: string}}
      responses:
        "200":
          description: The budget
          content: {application/json: {schema: {$ref: "#/components/schemas/Budget"}}}
        default: {$ref: "#/components/responses/Refused"}
  /budget/shares:
    get:
      operationId: getShares
      summary: The shares as one string, or as a scheduler file for a stock YARN
      parameters:
        - {name: format, in: query, schema: {type: string, enum: [fair, capacity, ""]}}
      responses:
        "200":
          description: Text such as `queue1,45.0,queue2,55.0`, or XML if a format is named
          content:
            text/plain: {schema: {type: string}}
            application/xml: {}
        default: {$ref: "#/components/responses/Refused"}
  /budget/history:
    get:
      operationId: getBudgetHistory
      summary: Price, shares and balances over time
      parameters:
        - {$ref: "#/components/parameters/Span"}
      responses:
        "200":
          description: The points, oldest first
          content: {application/json: {schema: {$ref: "#/components/schemas/MarketSeries"}}}
        default: {$ref: "#/components/responses/Refused"}
  /budget/ledger:
    get:
      operationId: getLedger
      summary: Every change to an account
      parameters:
        - {$ref: "#/components/parameters/Member"}
        - {$ref: "#/components/parameters/Csv"}
      responses:
        "200":
          description: The entries, oldest first
          content:
            application/json: {schema: {$ref: "#/components/schemas/Ledger"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Refused"}
  /budget/preview:
    get:
      operationId: previewRate
      summary: What a rate would buy, and for how long. It changes nothing
      parameters:
        - {$ref: "#/components/parameters/Member"}
        - {name: rate, in: query, required: true, description: "Credits, or `default`", schema: {type: string, minLength: 1}, example: "45"}
      responses:
        "200":
          description: The account after the next tick
          content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}
        default: {$ref: "#/components/responses/Refused"}
  /budget/rate:
    post:
      operationId: setRate
      summary: Set what a member bids for each interval
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewRate"}}}
      responses:
        "200":
          description: The account
          content: {application/json: {schema: {$ref: "#/components/schemas/Account"}}}
        default: {$ref: "#/components/responses/Refused"}
  /budget/add:
    post:
      operationId: addCredit
      summary: Add to a balance. For an administrator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Credit"}}}
      responses:
        "200":
          description: The account
          content: {application/json: {schema: {$ref: "#/components/schemas/Account"}}}
        default: {$ref: "#/components/responses/Refused"}

  /audit:
    get:
      operationId: getAudit
      summary: Who changed what, newest first. Only an administrator sees the changes of others
      parameters:
        - {$ref: "#/components/parameters/Since"}
        - {$ref: "#/components/parameters/Until"}
        - {name: user, in: query, schema: {type: string}}
        - {name: action, in: query, schema: {type: string}}
        - {name: target, in: query, schema: {type: string}}
        - {name: before, in: query, description: The last page's `next`, schema: {type: integer, minimum: 1}}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200":
          description: A page
          content: {application/json: {schema: {$ref: "#/components/schemas/AuditPage"}}}
        default: {$ref: "#/components/responses/Refused"}
  /usage:
    get:
      operationId: getUsage
      summary: Core-hours and memory-hours
      parameters:
        - {$ref: "#/components/parameters/Since"}
        - {$ref: "#/components/parameters/Until"}
        - {name: user, in: query, schema: {type: string}}
        - {name: queue, in: query, description: This queue and those beneath it, schema: {type: string}}
        - {name: by, in: query, description: "Any of `user`, `queue` and `day`, with commas between them", schema: {type: string}}
        - {$ref: "#/components/parameters/Csv"}
      responses:
        "200":
          description: The report
          content:
            application/json: {schema: {$ref: "#/components/schemas/Usage"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Refused"}

  /usage/recent:
    get:
      operationId: getRecentUse
      summary: Each queue's and user's recent use, and what was due to them
      parameters:
        - {name: user, in: query, schema: {type: string}}
        - {name: queue, in: query, description: This queue and those beneath it, schema: {type: string}}
      responses:
        "200":
          description: The scheduler's memory of use
          content:
            application/json: {schema: {$ref: "#/components/schemas/RecentUse"}}
        default: {$ref: "#/components/responses/Refused"}

  /config:
    get:
      operationId: getConfig
      summary: The part of the config in force that a replay uses. For an administrator
      responses:
        "200":
          description: The config
          content: {application/json: {schema: {$ref: "#/components/schemas/Config"}}}
        default: {$ref: "#/components/responses/Refused"}
  /what-if:
    post:
      operationId: runWhatIf
      summary: Replay the recent history under the config in force and under another. For an administrator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/WhatIf"}}}
      responses:
        "200":
          description: The two runs
          content: {application/json: {schema: {$ref: "#/components/schemas/Comparison"}}}
        default: {$ref: "#/components/responses/Refused"}
  /history:
    get:
      operationId: getHistory
      summary: The nodes and accounts for a replay. For an administrator
      parameters:
        - {name: since, in: query, description: "A duration, by default 24h", schema: {type: string}}
      responses:
        "200":
          description: The frame
          content: {application/json: {schema: {$ref: "#/components/schemas/Frame"}}}
        default: {$ref: "#/components/responses/Refused"}
  /history/jobs:
    get:
      operationId: listPastJobs
      summary: The jobs for a replay. For an administrator
      parameters:
        - {name: from_ms, in: query, schema: {type: integer, minimum: 0}}
        - {name: to_ms, in: query, schema: {type: integer, minimum: 0}}
        - {name: cursor, in: query, description: The last page's `next`, schema: {type: string}}
      responses:
        "200":
          description: A page, which may be empty
          content: {application/json: {schema: {$ref: "#/components/schemas/PastPage"}}}
        default: {$ref: "#/components/responses/Refused"}

  /sessions:
    post:
      operationId: createSession
      summary: Make a code that signs a browser in, once
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/SessionWish"}}}
      responses:
        "201":
          description: The code
          content: {application/json: {schema: {$ref: "#/components/schemas/SignInCode"}}}
        default: {$ref: "#/components/responses/Refused"}
  /login:
    post:
      operationId: logIn
      summary: Trade a Kerberos ticket for a token, with a server that is not known yet
      security: []
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TicketLogin"}}}
      responses:
        "201":
          description: The token, which only the ticket's holder can read
          content: {application/json: {schema: {$ref: "#/components/schemas/SealedToken"}}}
        default: {$ref: "#/components/responses/Refused"}
  /sessions/redeem:
    post:
      operationId: redeemSession
      summary: Trade a code for a session
      security: []
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Redemption"}}}
      responses:
        "200":
          description: The session
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        default: {$ref: "#/components/responses/Refused"}
  /sessions/end:
    post:
      operationId: endSession
      summary: End the session whose token is shown
      responses:
        "200":
          description: It has ended
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refused"}
  /authority:
    get:
      operationId: getAuthority
      summary: The certificate by which clients know the managers. Not under `heddle up`
      responses:
        "200":
          description: The certificate
          content: {application/json: {schema: {$ref: "#/components/schemas/Authority"}}}
        default: {$ref: "#/components/responses/Refused"}
  /authority/rotate:
    post:
      operationId: rotateAuthority
      summary: Make a new authority, and trust the old one for a while. For administrators
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Rotation"}}}
      responses:
        "200":
          description: The authority as it now is
          content: {application/json: {schema: {$ref: "#/components/schemas/Authority"}}}
        default: {$ref: "#/components/responses/Refused"}
  /authority/retire:
    post:
      operationId: retireAuthorities
      summary: Stop trusting former authorities, and revoke their tokens. For administrators
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Retirement"}}}
      responses:
        "200":
          description: The authority as it now is
          content: {application/json: {schema: {$ref: "#/components/schemas/Authority"}}}
        default: {$ref: "#/components/responses/Refused"}
  /tokens:
    get:
      operationId: listTokens
      summary: Your live tokens or, for an administrator, all. Not under `heddle up`
      responses:
        "200":
          description: The tokens
          content: {application/json: {schema: {$ref: "#/components/schemas/TokenList"}}}
        default: {$ref: "#/components/responses/Refused"}
    post:
      operationId: createToken
      summary: Make a token
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/TokenWish"}}}
      responses:
        "201":
          description: The token, with its text
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Refused"}
  /tokens/revoke:
    post:
      operationId: revokeToken
      summary: Revoke a token
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NamedToken"}}}
      responses:
        "200":
          description: The token
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Refused"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: On 127.0.0.1, the file `token` in the state folder. Anywhere, one from `heddle token create`.

  parameters:
    Job: {name: id, in: path, required: true, schema: {type: integer, minimum: 1}, example: 1}
    Serial:
      name: serial
      in: path
      required: true
      description: An `attempt_id` is ID.SERIAL
      schema: {type: integer, minimum: 1}
      example: 1
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000}}
    Member: {name: queue, in: query, required: true, schema: {type: string, minLength: 1}, example: default}
    Span: {name: span, in: query, description: "Seconds, by default 3600", schema: {type: integer, minimum: 1, maximum: 604800}}
    Since: {name: since, in: query, description: A date as in accounting.md, schema: {type: string}}
    Until: {name: until, in: query, description: "The same, and included", schema: {type: string}}
    OfUser: {name: user, in: query, schema: {type: string}}
    InQueue: {name: queue, in: query, description: This queue and those beneath it, schema: {type: string}}
    InState: {name: state, in: query, description: "States, with commas between them", schema: {type: string}}
    Named: {name: name, in: query, description: "The whole name, in which * stands for any text", schema: {type: string}}
    OnNode: {name: node, in: query, description: With a task on this node now, schema: {type: string}}
    SubmittedSince: {name: since, in: query, description: Submitted since this date, schema: {type: string}}
    Csv: {name: csv, in: query, description: Answer in CSV, schema: {type: boolean}}

  responses:
    Refused:
      description: Nothing was changed, unless the status is 503, which leaves that open
      content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}

  schemas:
    # Values
    Id: {type: string, pattern: "^[0-9]+$"}
    Time: {type: number, description: Seconds since the Unix epoch}
    MaybeTime: {type: [number, "null"], description: Seconds since the Unix epoch}
    Duration: {anyOf: [{type: string}, {const: 0}], examples: [1h30m, 250ms]}
    Size: {type: string, description: In powers of 1024, examples: [512MiB, 4G]}
    Rlimit: {anyOf: [{type: integer, minimum: 0}, {type: string}], examples: [1024, 8MiB, unlimited]}
    Cores: {type: number, exclusiveMinimum: 0}
    Bytes:
      description: A string where it is UTF-8
      oneOf:
        - type: string
        - {type: object, required: [hex], properties: {hex: {type: string}}}
    Names:
      description: A list, or one name alone
      oneOf:
        - type: string
        - {type: array, items: {$ref: "#/components/schemas/Bytes"}}
    Texts: {type: array, items: {type: string}}
    Money:
      description: Credits. As text, it keeps every millionth
      type: [number, string]
      examples: [45]
    State: {type: string, enum: [pending, running, succeeded, failed, cancelled]}
    CpuClass: {type: string, enum: [reserved, shared, idle]}
    Place: {type: string, enum: [node, rack, zone]}
    MaybePlace: {enum: [node, rack, zone, null]}
    Amounts:
      description: "`cores` (reserved ones), `memory_mib`, and each named resource"
      type: object
      additionalProperties: {type: number}
    Quota:
      description: A percentage, or amounts of which each may be one
      type: [string, object]
      additionalProperties: {type: [number, string]}
    Refusal:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, place, cause, remedy]
          properties:
            code:
              type: string
              enum: [invalid, unauthenticated, forbidden, not_found, conflict, too_large, system, unavailable, no_space]
            place: {type: string}
            cause: {type: string}
            remedy: {type: string}
    Noted:
      type: object
      required: [warnings]
      properties:
        warnings: {$ref: "#/components/schemas/Texts"}

    # Requests
    JobFile:
      type: object
      additionalProperties: false
      required: [group]
      properties:
        name: {$ref: "#/components/schemas/Bytes"}
        queue: {$ref: "#/components/schemas/Bytes"}
        priority: {type: integer, description: Larger is more urgent}
        cpu: {$ref: "#/components/schemas/CpuClass"}
        cpu_shares: {type: integer, minimum: 1, maximum: 10000}
        cpu_cap: {$ref: "#/components/schemas/Cores"}
        time_limit: {$ref: "#/components/schemas/Duration"}
        retries: {type: integer, minimum: 0, maximum: 10000}
        grace: {$ref: "#/components/schemas/Duration"}
        notice_signal: {type: string, examples: [SIGUSR1]}
        io_read_limit: {$ref: "#/components/schemas/Size"}
        io_write_limit: {$ref: "#/components/schemas/Size"}
        max_processes: {type: integer, minimum: 1, maximum: 4194304}
        workdir: {$ref: "#/components/schemas/Bytes"}
        umask: {type: integer, minimum: 0, maximum: 511}
        rlimits:
          type: object
          description: Soft resource limits, in bytes or files, or `unlimited`. Those that are left out are the daemon's.
          additionalProperties: false
          properties:
            core: {$ref: "#/components/schemas/Rlimit"}
            fsize: {$ref: "#/components/schemas/Rlimit"}
            memlock: {$ref: "#/components/schemas/Rlimit"}
            nofile: {$ref: "#/components/schemas/Rlimit"}
            stack: {$ref: "#/components/schemas/Rlimit"}
        env:
          type: object
          additionalProperties: {anyOf: [{$ref: "#/components/schemas/Bytes"}, {type: integer}]}
        gang: {type: boolean}
        fence: {type: boolean}
        near: {$ref: "#/components/schemas/Place"}
        prefer_near: {$ref: "#/components/schemas/Place"}
        group: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/GroupFile"}}
      examples: [{cpu_shares: 9, group: [{command: [echo, hello], memory: 64MiB}]}]
    GroupFile:
      type: object
      additionalProperties: false
      required: [command]
      properties:
        name: {$ref: "#/components/schemas/Bytes"}
        count: {type: integer, minimum: 1, maximum: 1000000}
        command: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Bytes"}}
        cores: {$ref: "#/components/schemas/Cores"}
        memory: {$ref: "#/components/schemas/Size"}
        resources: {type: object, additionalProperties: {type: integer, minimum: 0}}
        labels: {$ref: "#/components/schemas/Names"}
        tags: {$ref: "#/components/schemas/Names"}
        avoid: {$ref: "#/components/schemas/Names"}
        with: {$ref: "#/components/schemas/Names"}
        spread: {$ref: "#/components/schemas/Place"}
        max_per_node: {type: integer, minimum: 1, maximum: 1000000}
        prefer_nodes: {$ref: "#/components/schemas/Names"}
        preempt_cost: {type: number, minimum: 0}
    JobChange:
      type: object
      additionalProperties: false
      properties:
        priority: {type: integer}
        queue: {$ref: "#/components/schemas/Bytes"}
        cpu_shares: {type: integer, minimum: 1, maximum: 10000}
      minProperties: 1
    Cancellation:
      type: object
      additionalProperties: false
      properties:
        now: {type: boolean, description: Kill without notice or grace}
    Cost:
      type: object
      additionalProperties: false
      required: [cost]
      properties:
        cost: {type: number, minimum: 0}
    NamedNode:
      type: object
      additionalProperties: false
      required: [node]
      properties:
        node: {$ref: "#/components/schemas/Bytes"}
    Removal:
      type: object
      additionalProperties: false
      required: [node]
      properties:
        node: {$ref: "#/components/schemas/Bytes"}
        keep_token: {type: boolean, description: The token with which it joined stays good}
    Drain:
      type: object
      additionalProperties: false
      required: [node]
      properties:
        node: {$ref: "#/components/schemas/Bytes"}
        deadline: {$ref: "#/components/schemas/Duration"}
    NewRate:
      type: object
      additionalProperties: false
      required: [queue, rate]
      properties:
        queue: {$ref: "#/components/schemas/Bytes"}
        rate: {type: [number, string], description: "Credits for each interval, or `default`"}
      examples: [{queue: default, rate: 45}]
    Credit:
      type: object
      additionalProperties: false
      required: [queue, amount]
      properties:
        queue: {$ref: "#/components/schemas/Bytes"}
        amount: {$ref: "#/components/schemas/Money"}
      examples: [{queue: default, amount: 100}]
    TokenWish:
      type: object
      additionalProperties: false
      properties:
        kind: {type: string, enum: [user, join]}
        user: {$ref: "#/components/schemas/Bytes"}
        ttl:
          description: By default 30 days, or 24 hours for a join token
          anyOf: [{$ref: "#/components/schemas/Duration"}, {const: never}]
    Rotation:
      type: object
      additionalProperties: false
      properties:
        overlap: {$ref: "#/components/schemas/Duration"}
    Retirement:
      type: object
      additionalProperties: false
      properties:
        force: {type: boolean, description: Even if that shuts nodes out}
    NamedToken:
      type: object
      additionalProperties: false
      required: [id]
      properties:
        id: {$ref: "#/components/schemas/Bytes"}
    SessionWish:
      type: object
      additionalProperties: false
      properties:
        browser_uid: {type: integer, minimum: 0, maximum: 4294967295, description: Another local user who may use the code}
    TicketLogin:
      type: object
      additionalProperties: false
      required: [ticket]
      properties:
        ticket: {type: string, description: "GSSAPI's first token for HTTP/HOST, with GSS_C_IDENTIFY_FLAG, in base64"}
    SealedToken:
      type: object
      required: [proof, sealed]
      properties:
        proof: {type: string, description: "The acceptor's token, in base64"}
        sealed: {type: string, description: "What POST /tokens answers, encrypted by gss_wrap, in base64"}
    Redemption:
      type: object
      additionalProperties: false
      required: [code]
      properties:
        code: {$ref: "#/components/schemas/Bytes"}
    WhatIf:
      type: object
      additionalProperties: false
      required: [config]
      properties:
        config: {$ref: "#/components/schemas/Bytes"}
        since: {$ref: "#/components/schemas/Duration"}
      examples: [{config: "[[queue]]\npath = \"default\"\nweight = 2", since: 1h}]

    # Jobs
    Admitted:
      type: object
      required: [id, priority, queue, placed_by_rule, warnings]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        priority: {type: integer, description: As granted}
        queue: {type: string}
        placed_by_rule: {type: boolean}
        warnings: {$ref: "#/components/schemas/Texts"}
    Changed:
      type: object
      required: [priority, queue, cpu_shares, warnings]
      properties:
        priority: {type: integer}
        queue: {type: string}
        cpu_shares: {type: integer}
        warnings: {$ref: "#/components/schemas/Texts"}
    JobPage:
      type: object
      required: [jobs, next]
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        next: {type: [string, "null"], description: The next page's `after`}
    BriefJobPage:
      type: object
      required: [jobs, next]
      properties:
        jobs:
          type: array
          items:
            type: object
            required: [id, name, user, queue, state, cancelling, priority, cpu, cpu_shares,
              started_at, ended_at, task_counts, application_id]
            properties:
              application_id: {type: [string, "null"]}
              id: {$ref: "#/components/schemas/Id"}
              name: {type: string}
              user: {type: string}
              queue: {type: string}
              state: {$ref: "#/components/schemas/State"}
              cancelling: {type: boolean}
              priority: {type: integer}
              cpu: {$ref: "#/components/schemas/CpuClass"}
              cpu_shares: {type: integer}
              started_at: {$ref: "#/components/schemas/MaybeTime"}
              ended_at: {$ref: "#/components/schemas/MaybeTime"}
              task_counts: {$ref: "#/components/schemas/TaskCounts"}
        next: {type: [string, "null"], description: The next page's `after`}
    YarnLookup:
      type: object
      required: [id, task]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        task:
          type: [object, "null"]
          required: [group, index, attempt]
          properties:
            group: {type: string}
            index: {type: integer}
            attempt: {type: integer}
    LogFilePage:
      type: object
      required: [attempts, next]
      properties:
        attempts:
          type: array
          items:
            type: object
            required: [group, index, attempt, node, container_id, files]
            properties:
              group: {type: string}
              index: {type: integer}
              attempt: {type: integer}
              node: {type: string}
              container_id: {type: [string, "null"]}
              aggregated: {$ref: "#/components/schemas/AggregatedLogs"}
              files:
                type: [array, "null"]
                description: Null if no agent answers on the node
                items:
                  type: object
                  required: [name, bytes, dropped_bytes]
                  properties:
                    name: {$ref: "#/components/schemas/Bytes"}
                    bytes: {type: integer}
                    dropped_bytes: {type: integer}
        next: {type: [string, "null"], description: The next page's `after`}
    CancelledJobs:
      type: object
      required: [jobs, next]
      properties:
        jobs: {type: array, description: Newest first, items: {$ref: "#/components/schemas/Job"}}
        next: {type: [string, "null"], description: "If more match, the next request's `before`"}
    JobSummary:
      type: object
      required: [failures, use, suggested_time_limit_seconds]
      properties:
        failures: {type: array, description: Commonest first, items: {$ref: "#/components/schemas/FailureCause"}}
        use: {type: array, items: {$ref: "#/components/schemas/GroupUse"}}
        suggested_time_limit_seconds: {type: [number, "null"]}
    FailureCause:
      type: object
      required: [count, reason, exit_status, message, node, tasks]
      properties:
        count: {type: integer}
        reason: {type: [string, "null"], description: As in an Attempt}
        exit_status: {type: integer}
        message: {type: string}
        node: {type: [string, "null"], description: Null unless all failed on one}
        tasks:
          description: The first 10
          type: array
          items:
            type: object
            required: [group, index]
            properties:
              group: {type: string}
              index: {type: integer}
    GroupUse:
      type: object
      required: [group, attempts, peak_memory_mib, peak_cores, longest_seconds, suggested_memory_mib, suggested_cores]
      properties:
        group: {type: string}
        attempts: {type: integer, description: How many were read}
        peak_memory_mib: {type: [integer, "null"]}
        peak_cores: {type: number, description: The highest average of one attempt}
        longest_seconds: {type: number}
        suggested_memory_mib: {type: [integer, "null"]}
        suggested_cores: {type: [number, "null"]}
    Matches:
      type: object
      required: [total, jobs]
      properties:
        total: {type: integer}
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
    Job:
      type: object
      required: [id, name, application_id, user, uid, queue, state, cancelling, why, notice, failure,
        priority, cpu, cpu_shares, cpu_cap, time_limit_seconds, retries, gang, fence, at_lease_end, near, prefer_near,
        grace_seconds, notice_signal, io_read_bytes_per_second, io_write_bytes_per_second, max_processes,
        workdir, submitted_at, started_at, ended_at, cpu_seconds, used_memory_mib, preemptions,
        lost_work_core_seconds, task_counts, groups, unreachable_nodes, cancel_reason]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        name: {type: string}
        application_id: {type: [string, "null"], description: Its name in YARN}
        user: {type: string}
        uid: {type: integer}
        queue: {type: string}
        state: {$ref: "#/components/schemas/State"}
        cancelling: {type: boolean}
        cancel_reason: {type: [string, "null"], description: Set if the end of its lifetime cancelled it}
        unreachable_nodes:
          description: Silent or lost nodes where a process of it may be left that was to be stopped
          type: array
          items: {type: string}
        why: {type: [string, "null"], description: Why its tasks wait}
        notice: {anyOf: [{$ref: "#/components/schemas/Notice"}, {type: "null"}]}
        failure:
          description: The first task that failed for good
          type: [object, "null"]
          required: [exit_status, message]
          properties:
            exit_status: {type: integer}
            message: {type: string}
        priority: {type: integer}
        cpu: {$ref: "#/components/schemas/CpuClass"}
        cpu_shares: {type: integer}
        cpu_cap: {type: [number, "null"]}
        time_limit_seconds: {type: [number, "null"]}
        retries: {type: integer}
        gang: {type: boolean}
        fence: {type: boolean}
        at_lease_end: {enum: [freeze, kill, run_on]}
        near: {$ref: "#/components/schemas/MaybePlace"}
        prefer_near: {$ref: "#/components/schemas/MaybePlace"}
        grace_seconds: {type: number}
        notice_signal: {type: string}
        io_read_bytes_per_second: {type: [integer, "null"]}
        io_write_bytes_per_second: {type: [integer, "null"]}
        max_processes: {type: [integer, "null"]}
        workdir: {$ref: "#/components/schemas/Bytes"}
        submitted_at: {$ref: "#/components/schemas/Time"}
        started_at: {$ref: "#/components/schemas/MaybeTime"}
        ended_at: {$ref: "#/components/schemas/MaybeTime"}
        cpu_seconds: {type: number}
        used_memory_mib: {type: integer}
        preemptions: {type: integer}
        lost_work_core_seconds: {type: number}
        task_counts: {$ref: "#/components/schemas/TaskCounts"}
        groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
        # Only getJob gives the rest, and `env` only to the owner.
        share: {anyOf: [{$ref: "#/components/schemas/Amounts"}, {type: "null"}]}
        used: {anyOf: [{$ref: "#/components/schemas/Amounts"}, {type: "null"}]}
        tracking_url: {type: [string, "null"], description: "A YARN application's pages, or its history"}
        aged_priority: {type: [integer, "null"]}
        env: {type: object, additionalProperties: {$ref: "#/components/schemas/Bytes"}}
    Group:
      type: object
      required: [name, count, command, cores, memory_mib, resources, labels, tags, avoid, with, spread,
        max_per_node, prefer_nodes, preempt_cost, task_counts]
      properties:
        name: {type: string}
        count: {type: integer}
        command: {type: array, items: {$ref: "#/components/schemas/Bytes"}}
        cores: {type: number}
        memory_mib: {type: integer}
        resources: {$ref: "#/components/schemas/Amounts"}
        labels: {$ref: "#/components/schemas/Texts"}
        tags: {$ref: "#/components/schemas/Texts"}
        avoid: {$ref: "#/components/schemas/Texts"}
        with: {$ref: "#/components/schemas/Texts"}
        spread: {$ref: "#/components/schemas/MaybePlace"}
        max_per_node: {type: [integer, "null"]}
        prefer_nodes: {$ref: "#/components/schemas/Texts"}
        preempt_cost: {type: number}
        task_counts: {$ref: "#/components/schemas/TaskCounts"}
    TaskCounts:
      type: object
      required: [total, pending, running, succeeded, failed, cancelled]
      properties:
        total: {type: integer}
        pending: {type: integer}
        running: {type: integer}
        succeeded: {type: integer}
        failed: {type: integer}
        cancelled: {type: integer}
    Notice:
      type: object
      required: [taker, taker_queue, ground, description, given_at, kill_at, called_off]
      properties:
        taker: {$ref: "#/components/schemas/Id"}
        taker_queue: {type: string}
        ground: {type: string, enum: [guarantee, share, priority, idle, deadlock]}
        description: {type: string}
        given_at: {$ref: "#/components/schemas/Time"}
        kill_at: {$ref: "#/components/schemas/Time"}
        called_off: {type: boolean}
    Why:
      type: object
      required: [id, state, why, notice, pending_tasks, estimated_start_at]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        state: {$ref: "#/components/schemas/State"}
        why: {type: [string, "null"]}
        notice: {anyOf: [{$ref: "#/components/schemas/Notice"}, {type: "null"}]}
        pending_tasks: {type: integer}
        estimated_start_at: {$ref: "#/components/schemas/MaybeTime"}
    TaskPage:
      type: object
      required: [tasks, next]
      properties:
        tasks: {type: array, items: {allOf: [{$ref: "#/components/schemas/Attempt"}, {required: [group, index, state, earlier_attempts]}]}}
        next: {type: [integer, "null"], description: The next page's `offset`}
    Attempt:
      type: object
      required: [attempt, attempt_id, node, started_at, ended_at, exit_code, signal, reason, message, notice,
        checkpointed_at, preempt_cost, idle, cpu_seconds, used_memory_mib, peak_memory_mib]
      properties:
        attempt: {type: integer, description: 0 while the task has none}
        attempt_id: {type: [string, "null"]}
        node: {type: [string, "null"]}
        started_at: {$ref: "#/components/schemas/MaybeTime"}
        ended_at: {$ref: "#/components/schemas/MaybeTime"}
        exit_code: {type: [integer, "null"]}
        signal: {type: [integer, "null"]}
        reason: {enum: [exited, out_of_memory, time_limit, preempted, cancelled, node_lost, null]}
        message: {type: [string, "null"]}
        notice: {anyOf: [{$ref: "#/components/schemas/Notice"}, {type: "null"}]}
        checkpointed_at: {$ref: "#/components/schemas/MaybeTime"}
        preempt_cost: {type: [number, "null"]}
        idle: {type: boolean}
        cpu_seconds: {type: number}
        used_memory_mib: {type: integer}
        peak_memory_mib: {type: integer}
        # A task is its present attempt, with these.
        group: {type: string}
        index: {type: integer}
        state: {$ref: "#/components/schemas/State"}
        earlier_attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
    LogPage:
      type: object
      required: [chunks, preempted, unreachable, cut_short, ended, cursor, done, job]
      properties:
        chunks: {type: array, items: {$ref: "#/components/schemas/LogChunk"}}
        preempted: {type: array, items: {$ref: "#/components/schemas/PreemptedAttempt"}}
        unreachable: {type: array, items: {$ref: "#/components/schemas/UnreachableAttempt"}}
        cut_short: {type: array, items: {$ref: "#/components/schemas/CutShortAttempt"}}
        ended: {type: array, items: {$ref: "#/components/schemas/EndedAttempt"}}
        cursor: {type: string}
        done: {type: boolean}
        job: {anyOf: [{$ref: "#/components/schemas/Job"}, {type: "null"}]}
    LogChunk:
      type: object
      required: [group, index, attempt, stream, dropped_bytes, data]
      properties:
        group: {type: string}
        index: {type: integer}
        attempt: {type: integer}
        stream: {type: string, enum: [stdout, stderr]}
        dropped_bytes: {type: integer, description: What is missing just before it}
        data: {$ref: "#/components/schemas/Bytes"}
    CutShortAttempt:
      type: object
      required: [group, index, attempt]
      properties:
        group: {type: string}
        index: {type: integer}
        attempt: {type: integer}
    EndedAttempt:
      type: object
      required: [group, index, attempt, state, input_bytes]
      properties:
        group: {type: string}
        index: {type: integer}
        attempt: {type: integer}
        state: {type: string, enum: [pending, succeeded, failed, cancelled], description: "Its task's"}
        input_bytes: {type: [integer, "null"], description: What it read of its input}
    InputPiece:
      type: object
      additionalProperties: false
      properties:
        serial: {type: integer, minimum: 1}
        offset: {type: integer, minimum: 0}
        data: {type: string, description: At most 1 MiB in base64}
        last: {type: boolean}
    InputAnswer:
      type: object
      required: [serial, progress]
      properties:
        serial: {type: [integer, "null"], description: Of the attempt that runs}
        progress: {anyOf: [{$ref: "#/components/schemas/InputProgress"}, {type: "null"}]}
    InputProgress:
      type: object
      required: [received, read, complete]
      properties:
        received: {type: integer}
        read: {type: integer}
        complete: {type: boolean}
    PreemptedAttempt:
      type: object
      required: [group, index, attempt, requeued, message]
      properties:
        group: {type: string}
        index: {type: integer}
        attempt: {type: integer}
        requeued: {type: boolean}
        message: {type: string}
    UnreachableAttempt:
      type: object
      required: [group, index, attempt, node, url, application_id]
      properties:
        group: {type: string}
        index: {type: integer}
        attempt: {type: integer}
        node: {type: string}
        url: {type: [string, "null"], description: Where a NodeManager keeps its output}
        application_id: {type: [string, "null"]}
        aggregated: {$ref: "#/components/schemas/AggregatedLogs"}
    AggregatedLogs:
      type: [object, "null"]
      description: Where an attempt's logs are aggregated, or will be
      required: [folder, container_id]
      properties:
        folder: {$ref: "#/components/schemas/Bytes"}
        container_id: {type: string}

    # Queues and nodes
    QueueList:
      type: object
      required: [queues]
      properties:
        queues: {type: array, items: {$ref: "#/components/schemas/Queue"}}
    Queue:
      type: object
      required: [path, parent, leaf, made_on_demand, state, share, used, demand, min, max, running_jobs,
        pending_jobs, preemptions, lost_work_core_seconds, weight, user_max, max_running_jobs,
        user_max_running_jobs, policy, backfill, cpu, demand_weight, demand_cap_mib, priority_mode,
        default_priority, max_priority, age_step_seconds, max_hold_seconds, max_master_share,
        preempt_after_seconds, preemptible, max_grace_seconds, max_preempt_cost, on_demand, max_on_demand,
        max_jobs, user_max_jobs, user_limit_factor, min_user_share, max_task, max_lifetime_seconds,
        default_lifetime_seconds, allowed_labels, default_labels, label_min, label_max, share_by, share_among,
        usage_half_life_seconds, max_cpu_shares, used_cluster_hours, due_cluster_hours]
      properties:
        path: {type: string}
        parent: {type: [string, "null"]}
        leaf: {type: boolean}
        made_on_demand: {type: boolean}
        state: {type: string, enum: [running, stopped]}
        share: {$ref: "#/components/schemas/Amounts"}
        used: {$ref: "#/components/schemas/Amounts"}
        demand: {$ref: "#/components/schemas/Amounts"}
        min: {$ref: "#/components/schemas/Amounts"}
        max: {$ref: "#/components/schemas/Amounts"}
        running_jobs: {type: integer}
        pending_jobs: {type: integer}
        preemptions: {type: integer}
        lost_work_core_seconds: {type: number}
        used_cluster_hours: {type: number}
        due_cluster_hours: {type: number}
        weight: {type: number}
        user_max: {$ref: "#/components/schemas/Quota"}
        max_running_jobs: {type: [integer, "null"]}
        user_max_running_jobs: {type: [integer, "null"]}
        policy: {type: string, enum: [fair, fifo, turnaround]}
        backfill: {type: boolean}
        cpu: {$ref: "#/components/schemas/CpuClass"}
        demand_weight: {type: string, enum: [none, log, sqrt, linear]}
        demand_cap_mib: {type: [integer, "null"]}
        share_by: {type: string, enum: [present, history]}
        share_among: {type: string, enum: [jobs, users]}
        usage_half_life_seconds: {type: number}
        max_cpu_shares: {type: integer}
        priority_mode: {type: string, enum: [order, factor]}
        default_priority: {type: integer}
        max_priority: {type: integer}
        age_step_seconds: {type: [number, "null"]}
        max_hold_seconds: {type: number}
        max_master_share: {type: number}
        preempt_after_seconds: {type: [number, "null"]}
        preemptible: {type: boolean}
        max_grace_seconds: {type: number}
        max_preempt_cost: {type: number}
        on_demand: {type: boolean}
        max_on_demand: {type: integer}
        max_jobs: {type: [integer, "null"]}
        user_max_jobs: {type: [integer, "null"]}
        user_limit_factor: {type: [number, "null"]}
        min_user_share: {type: [number, "null"]}
        max_task: {$ref: "#/components/schemas/Amounts"}
        max_lifetime_seconds: {type: [number, "null"]}
        default_lifetime_seconds: {type: [number, "null"]}
        allowed_labels: {$ref: "#/components/schemas/Texts"}
        default_labels: {$ref: "#/components/schemas/Texts"}
        label_min: {type: object, additionalProperties: {$ref: "#/components/schemas/Quota"}}
        label_max: {type: object, additionalProperties: {$ref: "#/components/schemas/Quota"}}
    NodeList:
      type: object
      required: [nodes]
      properties:
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
    NodeTasks:
      type: object
      required: [node, tasks, hidden_tasks]
      properties:
        node: {$ref: "#/components/schemas/Node"}
        tasks: {type: array, items: {$ref: "#/components/schemas/NodeTask"}}
        hidden_tasks: {type: integer, description: Those without GPUs of jobs that you may not see}
    NodeTask:
      type: object
      description: The first four fields are null if you may not see the job
      required: [job, name, group, index, user, queue, cores, memory_mib, resources, started_at, until]
      properties:
        job: {type: [string, "null"]}
        name: {type: [string, "null"]}
        group: {type: [string, "null"]}
        index: {type: [integer, "null"]}
        user: {type: string}
        queue: {type: string}
        cores: {type: number, description: Reserved ones}
        memory_mib: {type: integer}
        resources: {$ref: "#/components/schemas/Amounts"}
        started_at: {$ref: "#/components/schemas/Time"}
        until: {$ref: "#/components/schemas/MaybeTime"}
    ChangedNode:
      type: object
      required: [node]
      properties:
        node: {anyOf: [{$ref: "#/components/schemas/Node"}, {type: "null"}]}
    Node:
      type: object
      required: [name, kind, not_enforced, state, trouble, until, address, cores, memory_mib, max_tasks,
        resources, labels, services, rack, zone, used]
      properties:
        name: {type: string}
        kind: {type: string, enum: [agent, nodemanager]}
        not_enforced: {anyOf: [{$ref: "#/components/schemas/Texts"}, {type: "null"}]}
        state: {type: string, enum: [ready, draining, drained, unhealthy, set_aside, silent, lost]}
        trouble: {type: [string, "null"]}
        until: {$ref: "#/components/schemas/MaybeTime"}
        address: {type: [string, "null"]}
        cores: {type: number}
        memory_mib: {type: integer}
        max_tasks: {type: integer}
        resources: {$ref: "#/components/schemas/Amounts"}
        labels: {$ref: "#/components/schemas/Texts"}
        services: {anyOf: [{$ref: "#/components/schemas/Texts"}, {type: "null"}]}
        rack: {type: [string, "null"]}
        zone: {type: [string, "null"]}
        used: {$ref: "#/components/schemas/Amounts"}

    # The market
    Budget:
      type: object
      required: [queue, charge, interval_seconds, last_tick_at, next_tick_at, allowance, price, shares,
        queues, warnings]
      properties:
        queue: {type: string}
        charge: {type: string, enum: [used, flat, none]}
        interval_seconds: {type: number}
        last_tick_at: {$ref: "#/components/schemas/MaybeTime"}
        next_tick_at: {$ref: "#/components/schemas/Time"}
        allowance: {anyOf: [{$ref: "#/components/schemas/Allowance"}, {type: "null"}]}
        price: {type: number}
        shares: {type: string}
        queues: {type: array, items: {$ref: "#/components/schemas/Account"}}
        warnings: {$ref: "#/components/schemas/Texts"}
    Allowance:
      type: object
      required: [amount, every_seconds, ceiling, next_at]
      properties:
        amount: {type: number}
        every_seconds: {type: number}
        ceiling: {type: [number, "null"]}
        next_at: {$ref: "#/components/schemas/MaybeTime"}
    Account:
      type: object
      required: [queue, balance, rate, rate_source, effective_rate, share_percent, busy, last_charge,
        runs_out_at, warning]
      properties:
        queue: {type: string}
        balance: {type: number}
        rate: {type: number}
        rate_source: {type: string, enum: [default, set, file]}
        effective_rate: {type: number}
        share_percent: {type: number}
        busy: {type: boolean}
        last_charge: {type: number}
        runs_out_at: {$ref: "#/components/schemas/MaybeTime"}
        warning: {type: [string, "null"]}
        # These come with the answer to a change.
        next_tick_at: {$ref: "#/components/schemas/Time"}
        warnings: {$ref: "#/components/schemas/Texts"}
    Preview:
      type: object
      required: [queue, rate, rate_source, effective_rate, share_percent, share_percent_if_busy, busy,
        price, starts_at, runs_out_at]
      properties:
        queue: {type: string}
        rate: {type: number}
        rate_source: {type: string, enum: [default, set, file]}
        effective_rate: {type: number}
        share_percent: {type: number}
        share_percent_if_busy: {type: number}
        busy: {type: boolean}
        price: {type: number}
        starts_at: {$ref: "#/components/schemas/Time"}
        runs_out_at: {$ref: "#/components/schemas/MaybeTime"}
    Ledger:
      type: object
      required: [queue, entries]
      properties:
        queue: {type: string}
        entries: {type: array, items: {$ref: "#/components/schemas/LedgerEntry"}}
    LedgerEntry:
      type: object
      required: [at, kind, by, amount, balance, amount_millionths, balance_millionths]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        kind: {type: string, enum: [opening, credit, allowance, adjustment, charge, day_of_charges]}
        by: {type: [string, "null"]}
        amount: {type: number}
        balance: {type: number}
        amount_millionths: {type: integer}
        balance_millionths: {type: integer}

    # Series. An entry may be a mean, so counts may be fractions.
    Overview:
      type: object
      required: [now, series, reasons, reasons_sampled, examined_jobs, waiting_jobs]
      properties:
        now: {$ref: "#/components/schemas/Point"}
        series: {type: array, items: {$ref: "#/components/schemas/Point"}}
        reasons: {type: array, items: {$ref: "#/components/schemas/Reason"}}
        reasons_sampled: {type: boolean}
        examined_jobs: {type: integer}
        waiting_jobs: {type: integer}
    Point:
      type: object
      required: [at, nodes, cores, memory_mib, reserved_cores, allocated_memory_mib, used_cores,
        used_memory_mib, running_jobs, pending_jobs, running_tasks, pending_tasks]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        nodes: {type: number}
        cores: {type: number}
        memory_mib: {type: number}
        reserved_cores: {type: number}
        allocated_memory_mib: {type: number}
        used_cores: {type: number}
        used_memory_mib: {type: number}
        running_jobs: {type: number}
        pending_jobs: {type: number}
        running_tasks: {type: number}
        pending_tasks: {type: number}
    Reason:
      type: object
      required: [reason, label, jobs, tasks]
      properties:
        reason: {type: string, description: monitoring.md lists them}
        label: {type: string}
        jobs: {type: integer}
        tasks: {type: integer}
    SampleList:
      type: object
      required: [samples]
      properties:
        samples: {type: array, items: {$ref: "#/components/schemas/Sample"}}
    Sample:
      type: object
      required: [at, cores, memory_mib, asked_cores, asked_memory_mib]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        cores: {type: number}
        memory_mib: {type: number}
        asked_cores: {type: number}
        asked_memory_mib: {type: number}
    MarketSeries:
      type: object
      required: [series]
      properties:
        series: {type: array, items: {$ref: "#/components/schemas/MarketPoint"}}
    MarketPoint:
      type: object
      required: [at, price, shares, balances]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        price: {type: number}
        shares: {type: object, additionalProperties: {type: number}}
        balances: {type: object, additionalProperties: {type: number}}

    # Audit and usage
    AuditPage:
      type: object
      required: [entries, next]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
        next: {type: [string, "null"]}
    AuditEntry:
      type: object
      required: [id, at, user, uid, proxy, via, action, target, old, new]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        at: {$ref: "#/components/schemas/Time"}
        user: {$ref: "#/components/schemas/Bytes"}
        uid: {type: integer}
        proxy: {anyOf: [{$ref: "#/components/schemas/Bytes"}, {type: "null"}]}
        via: {type: string, enum: [api, cli, dashboard, yarn_rpc, yarn_rest]}
        action: {type: string}
        target: {$ref: "#/components/schemas/Bytes"}
        old: {type: object, additionalProperties: {$ref: "#/components/schemas/Bytes"}}
        new: {type: object, additionalProperties: {$ref: "#/components/schemas/Bytes"}}
    Usage:
      type: object
      required: [by, first_day, last_day, rows, total]
      properties:
        by: {type: array, items: {type: string, enum: [day, user, queue]}}
        first_day: {type: [string, "null"]}
        last_day: {type: [string, "null"]}
        rows: {type: array, items: {$ref: "#/components/schemas/UsageRow"}}
        total: {$ref: "#/components/schemas/UsageRow"}
    UsageRow:
      description: It has the keys that `by` names, and the total has none
      type: object
      required: [core_hours, cpu_hours, memory_gib_hours, resource_hours]
      properties:
        day: {type: string}
        user: {$ref: "#/components/schemas/Bytes"}
        queue: {$ref: "#/components/schemas/Bytes"}
        core_hours: {type: number}
        cpu_hours: {type: number}
        memory_gib_hours: {type: number}
        resource_hours: {type: object, additionalProperties: {type: number}}
    RecentUse:
      type: object
      required: [rows]
      properties:
        rows: {type: array, items: {$ref: "#/components/schemas/RecentUseRow"}}
    RecentUseRow:
      description: Of one user in a leaf, or of a whole queue if `user` is null
      type: object
      required: [queue, user, used_cluster_hours, due_cluster_hours, half_life_seconds]
      properties:
        queue: {type: string}
        user: {anyOf: [{$ref: "#/components/schemas/Bytes"}, {type: "null"}]}
        used_cluster_hours: {type: number}
        due_cluster_hours: {type: number}
        half_life_seconds: {type: number}

    # Replays
    Config:
      type: object
      required: [path, toml]
      properties:
        path: {type: [string, "null"]}
        toml: {type: string}
    Comparison:
      type: object
      required: [from, to, jobs, nodes, recorded, before, after, queues, warnings]
      properties:
        from: {$ref: "#/components/schemas/Time"}
        to: {$ref: "#/components/schemas/Time"}
        jobs: {type: integer}
        nodes: {type: integer}
        recorded: {$ref: "#/components/schemas/Recorded"}
        before: {type: object, description: A summary as in simulator.md}
        after: {type: object, description: A summary as in simulator.md}
        queues: {type: array, items: {$ref: "#/components/schemas/ComparedQueue"}}
        warnings: {$ref: "#/components/schemas/Texts"}
    Recorded:
      description: What really happened
      type: object
      required: [started, mean_wait_s, max_wait_s]
      properties:
        started: {type: integer}
        mean_wait_s: {type: number}
        max_wait_s: {type: number}
    ComparedQueue:
      type: object
      required: [queue, jobs, before, after]
      properties:
        queue: {type: string}
        jobs: {type: integer}
        before: {$ref: "#/components/schemas/Waits"}
        after: {$ref: "#/components/schemas/Waits"}
    Waits:
      type: object
      required: [jobs, never_started, preemptions, mean_wait_s, p95_wait_s, max_wait_s]
      properties:
        jobs: {type: integer}
        never_started: {type: integer}
        preemptions: {type: integer}
        mean_wait_s: {type: [number, "null"]}
        p95_wait_s: {type: [number, "null"]}
        max_wait_s: {type: [number, "null"]}
    Frame:
      description: Here and in a PastPage, what does not apply is absent
      type: object
      required: [from_ms, to_ms, nodes, lost_nodes, accounts]
      properties:
        from_ms: {type: integer}
        to_ms: {type: integer}
        nodes: {type: array, items: {type: object}}
        lost_nodes: {type: integer}
        accounts: {type: array, items: {$ref: "#/components/schemas/PastAccount"}}
    PastAccount:
      type: object
      required: [queue, balance_millionths]
      properties:
        queue: {type: string}
        balance_millionths: {type: integer}
        rate_millionths: {type: integer}
    PastPage:
      type: object
      required: [jobs]
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/PastJob"}}
        next: {type: string}
    PastJob:
      type: object
      required: [id, user, user_groups, by_admin, spec, submitted_ms, cancelled, attempts]
      properties:
        id: {type: integer}
        user: {$ref: "#/components/schemas/Bytes"}
        user_groups: {type: array, items: {$ref: "#/components/schemas/Bytes"}}
        by_admin: {type: boolean}
        spec: {type: object, description: "Its settings, with no command, folder or environment"}
        priority: {type: integer}
        submitted_ms: {type: integer}
        started_ms: {type: integer}
        ended_ms: {type: integer}
        cancelled: {type: boolean}
        attempts: {type: array, items: {$ref: "#/components/schemas/PastAttempt"}}
    PastAttempt:
      type: object
      required: [group, index, number, started_ms, result]
      properties:
        group: {type: integer}
        index: {type: integer}
        number: {type: integer}
        started_ms: {type: integer}
        ended_ms: {type: integer}
        result: {type: string, enum: [succeeded, failed, unfinished]}
        saved_ms: {type: integer}
        saving_took_ms: {type: integer}

    # The daemon and its callers
    Health:
      type: object
      required: [healthy]
      properties:
        healthy: {type: boolean}
    Reloaded:
      type: object
      required: [config, warnings]
      properties:
        config: {$ref: "#/components/schemas/Bytes"}
        warnings: {$ref: "#/components/schemas/Texts"}
    Status:
      type: object
      required: [version, pid, dir, uptime_seconds, role, endpoints, leader, managers, jobs, nodes,
        store_error, store_warning, enforcement]
      properties:
        version: {type: string}
        pid: {type: integer}
        dir: {type: string}
        uptime_seconds: {type: number}
        role: {type: string, enum: [up, leader, standby, agent]}
        endpoints: {$ref: "#/components/schemas/Endpoints"}
        leader: {type: [string, "null"]}
        managers: {type: [array, "null"], items: {$ref: "#/components/schemas/Endpoints"}}
        jobs: {type: [object, "null"], additionalProperties: {type: integer}}
        nodes: {type: [integer, "null"]}
        store_error: {type: [string, "null"]}
        store_warning: {type: [string, "null"]}
        enforcement: {anyOf: [{$ref: "#/components/schemas/Enforcement"}, {type: "null"}]}
        yarn_max_attempts: {type: integer}
        yarn_principal: {type: [string, "null"], description: "With Kerberos, the one that Hadoop's clients must expect"}
        log_aggregation:
          type: [object, "null"]
          required: [folder, suffix]
          properties:
            folder: {$ref: "#/components/schemas/Bytes"}
            suffix: {type: string}
        # An agent adds these.
        node: {type: string}
        tasks: {type: integer}
    Endpoints:
      type: object
      required: [agents, https, yarn]
      properties:
        agents: {type: [string, "null"]}
        https: {type: [string, "null"]}
        yarn: {type: [string, "null"]}
        http: {type: [string, "null"]}
        socket: {type: string}
    Enforcement:
      type: object
      required: [cgroup_version, cgroups, capabilities, remedy]
      properties:
        cgroup_version: {type: [integer, "null"]}
        cgroups: {$ref: "#/components/schemas/Texts"}
        capabilities: {type: array, items: {$ref: "#/components/schemas/Capability"}}
        remedy: {type: [string, "null"]}
    Capability:
      type: object
      required: [name, enforced, detail]
      properties:
        name: {type: string}
        enforced: {type: boolean}
        detail: {type: string}
    Caller:
      type: object
      required: [user, uid, admin, token]
      properties:
        user: {$ref: "#/components/schemas/Bytes"}
        uid: {type: integer}
        admin: {type: boolean}
        token: {anyOf: [{$ref: "#/components/schemas/Token"}, {type: "null"}]}
    SignInCode:
      type: object
      required: [code, url, expires_at]
      properties:
        code: {type: string}
        url: {type: string, description: "The dashboard, with the code"}
        expires_at: {$ref: "#/components/schemas/Time"}
    Session:
      type: object
      required: [token, user, expires_at]
      properties:
        token: {type: string}
        user: {$ref: "#/components/schemas/Bytes"}
        expires_at: {$ref: "#/components/schemas/Time"}
    Authority:
      type: object
      required: [certificate, expires_at, rotates_at, former, nodes_behind]
      properties:
        certificate: {type: string, description: In PEM}
        expires_at: {$ref: "#/components/schemas/Time"}
        rotates_at: {$ref: "#/components/schemas/Time"}
        former:
          type: array
          items:
            type: object
            required: [certificate, retires_at]
            properties:
              certificate: {type: string}
              retires_at: {$ref: "#/components/schemas/Time"}
        nodes_behind:
          description: Those that would be shut out if the former authorities were retired now
          type: array
          items: {type: string}
    TokenList:
      type: object
      required: [tokens]
      properties:
        tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}
    Token:
      type: object
      required: [id, kind, user, made_at, expires_at, made_with]
      properties:
        id: {type: string}
        kind: {type: string, enum: [user, join]}
        user: {$ref: "#/components/schemas/Bytes"}
        made_at: {$ref: "#/components/schemas/Time"}
        expires_at: {$ref: "#/components/schemas/MaybeTime"}
        made_with: {type: [string, "null"], description: The id of the token that was shown to make it}
        # These come only when it is made.
        token: {type: string}
        warnings: {$ref: "#/components/schemas/Texts"}
