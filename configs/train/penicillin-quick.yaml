# Penicillin `small`, within the benchmark's budget of a million steps.
game: penicillin
variant: small
steps: 990_000
value_weight: 4
network: {width: 48}
evaluation: {every: 100_000}
