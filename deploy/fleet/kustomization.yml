# Routers in front of three collectors. See docs/deployment.md for the Secret that they need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stormgauge
resources: [collectors.k8s.yml, routers.k8s.yml]
configMapGenerator:
  - { name: stormgauge-collector, files: [collector.yml] }
  - { name: stormgauge-router, files: [router.yml] }
images:
  # Push the image that deploy/Dockerfile builds, and name it here.
  - { name: stormgauge, newName: registry.example.com/stormgauge, newTag: 0.1.0 }
