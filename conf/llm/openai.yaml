_target_: semaug.language.endpoint.Endpoint
url: ??? # any OpenAI-compatible server, up to and with its /v1
model: ???
key_variable: OPENAI_API_KEY # the environment variable that holds the key, not the key
timeout: 60.0
retries: 3
