game: penicillin
variant: small
steps: 1_500_000
network: {width: 48}
