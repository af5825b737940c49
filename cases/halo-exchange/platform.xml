<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="star" routing="DijkstraCache">
    <host id="node-0" speed="1Gf"/>
    <host id="node-1" speed="1Gf"/>
    <host id="node-2" speed="1Gf"/>
    <host id="node-3" speed="1Gf"/>
    <host id="the-switch" speed="1Gf"/>
    <link id="node-0-link" bandwidth="1.25GBps" latency="1us"/>
    <link id="node-1-link" bandwidth="1.25GBps" latency="1us"/>
    <link id="node-2-link" bandwidth="1.25GBps" latency="1us"/>
    <link id="node-3-link" bandwidth="1.25GBps" latency="1us"/>
    <route src="node-0" dst="the-switch"><link_ctn id="node-0-link"/></route>
    <route src="node-1" dst="the-switch"><link_ctn id="node-1-link"/></route>
    <route src="node-2" dst="the-switch"><link_ctn id="node-2-link"/></route>
    <route src="node-3" dst="the-switch"><link_ctn id="node-3-link"/></route>
  </zone>
</platform>
