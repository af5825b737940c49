<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="z" routing="Full">
    <host id="h0" speed="667521645.2763517f"/>
    <host id="h1" speed="1e8f"/>
    <link id="l0" bandwidth="5e7Bps" latency="0s"/>
    <link id="l1" bandwidth="5e7Bps" latency="3e-3s" sharing_policy="SPLITDUPLEX"/>
    <link id="l3" bandwidth="4e7Bps" latency="5e-6s" sharing_policy="FATPIPE" bandwidth_file="profiles/1.txt"/>
    <route src="h0" dst="h1" symmetrical="YES">
      <link_ctn id="l1" direction="DOWN"/>
      <link_ctn id="l3" direction="NONE"/>
      <link_ctn id="l0" direction="NONE"/>
    </route>
  </zone>
</platform>
