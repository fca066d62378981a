# Programs that Debian 12 lacks, or has too old for today's SDKs.
channels: [conda-forge]
dependencies:
  - awscli=2.36.47
  - go-nocgo=1.26.3
  - nodejs=22
  - opentofu=1.11.5
  - terraform-provider-aws=5.100.0
