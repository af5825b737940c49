<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Full">
    <host id="node-0" speed="466.1665Gf"/>
    <host id="node-1" speed="466.1665Gf"/>
    <host id="node-2" speed="466.1665Gf"/>
    <host id="node-3" speed="466.1665Gf"/>
    <host id="node-4" speed="466.1665Gf"/>
    <link id="uplink-3" bandwidth="12.5GBps" latency="0s"/>
    <link id="uplink-4" bandwidth="12.5GBps" latency="0s"/>
    <route src="node-3" dst="node-4"><link_ctn id="uplink-3"/><link_ctn id="uplink-4"/></route>
  </zone>
</platform>
