usage:
  mandatory-flags:
    desc: The settings in profiles/default, which a deployment copies, are needed too.
    flags:
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
